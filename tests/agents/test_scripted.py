import copy

import numpy as np
import pytest

from omega_env import Dice, IllegalActionError, InputError, Position, make_agent, make_game
from omega_env.agents.protocol import as_batch_agent
from tests.envs.tables import VARIANTS, random_game
from tests.models.chance import assert_uniform
from tests.models.lockstep import lockstep

NAMES = ["random", "greedy", "heuristic"]


def best_by_brute_force(model):
    leads = {}
    for action in model.legal_actions():
        after = copy.copy(model)
        vars(after).update({key: copy.copy(value) for key, value in vars(model).items()})
        after.play(action)
        leads[action] = after.exact_lead(model.player)
    return [action for action, lead in leads.items() if lead == max(leads.values())]


@pytest.mark.parametrize(
    ("name", "options", "games"),
    [
        ("omega", {"size": 4}, 4),
        ("omega", {"size": 3, "pie_rule": True}, 4),
        ("omega", {"size": 4, "players": 3}, 4),
        ("omega", {"size": 4, "players": 4}, 4),
        ("oomw", {"size": 5}, 60),
        ("oomw", {"size": 5, "shape": "grid"}, 15),
    ],
    ids=str,
)
def test_greedy_takes_the_best_immediate_change_in_its_margin(name, options, games):
    agent, choices_that_mattered = make_agent("greedy", seed=0), 0
    for seed in range(games):
        for position, model in lockstep(name, options, seed):
            if not model.is_over:
                best = best_by_brute_force(model)
                assert np.flatnonzero(agent.analyse(position).policy).tolist() == best
                assert agent.act(position) in best
                choices_that_mattered += best != model.legal_actions()
    assert choices_that_mattered > 15


def test_greedy_breaks_ties_evenly():
    position = Position.from_moves(make_game("omega"), "e5 a1 i9 a2")
    names = ["d4", "d5", "e4", "e6", "f5", "f6", "h8", "h9", "i8"]
    beside = [position.game.action_number(name) for name in names]
    assert_uniform(make_agent("greedy", seed=0).act_batch([position] * 3000), beside)


@pytest.mark.parametrize("stones", [0, 30, 58], ids=["empty", "half full", "nearly full"])
def test_random_is_uniform(stones):
    position, agent = (
        Position.from_moves(make_game("omega"), range(stones)),
        make_agent("random", 0),
    )
    assert_uniform([agent.act(position) for _ in range(5000)], range(stones, 61))
    assert agent.analyse(position).policy[stones:] == pytest.approx(1 / (61 - stones))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("game", VARIANTS, ids=repr)
def test_an_agent_plays_legally_and_leaves_the_position_alone(name, game):
    position, agent, dice = Position(game), make_agent(name, seed=0), Dice(0)
    while position.needs_roll:
        position.roll(dice=dice)
    while not position.is_over:
        before = position.copy()
        action = agent.act(position)
        assert type(action) is int
        assert position == before
        position.play(action, dice=dice)


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_decides_an_agents_moves(name):
    def moves(seed):
        agent, positions = make_agent(name, seed), [Position(make_game("omega"))] * 20
        return [*map(agent.act, positions)], agent.act_batch(positions), agent.act_batch(positions)

    assert moves(0) == moves(0) != moves(1)
    assert moves(0)[1] != moves(0)[2]


def test_an_agent_says_why_it_cannot_move():
    agent, omega = make_agent("random"), make_game("omega")
    for position, message in [
        (Position.from_moves(omega, *random_game(omega, seed=0)), "the game is over"),
        (Position(make_game("oomw")), "a roll is due first"),
        ({"observation": None}, "takes a Position, as env.unwrapped.position, not a dict"),
    ]:
        for ask in (agent.act, agent.analyse, lambda one: agent.act_batch([one])):
            with pytest.raises(InputError, match=message):
                ask(position)
    with pytest.raises(InputError, match="must share a game"):
        agent.act_batch([Position(omega), Position(make_game("omega", size=3))])
    assert agent.act_batch([]) == []


def test_the_analysis_of_a_users_agent_is_its_move_if_that_is_legal():
    position = Position(make_game("omega"))
    assert as_batch_agent(lambda position: "e5").analyse(position).policy[30] == 1
    with pytest.raises(IllegalActionError, match="out of range"):
        as_batch_agent(lambda position: -1).analyse(position)
