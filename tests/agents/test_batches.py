"""Agents on a whole batch, users' own `act_batch`, and the checks in front of `choose`."""

import pickle

import gymnasium
import numpy as np
import pytest

from omega_env import InputError, Position, Positions, make_agent, make_batch, make_game
from omega_env.agents.protocol import as_batch_agent
from omega_env.core.row import PLAYER

GAME = make_game("omega", size=3)


@pytest.mark.parametrize("name", ["random", "greedy", "heuristic:temperature=1"])
def test_an_agent_plays_a_batch_through_rolls_and_past_the_ends_of_games(name):
    batch = make_batch("oomw", 64, size=5, autoreset=False, chance_nodes=True)
    agent, step, faces = make_agent(name, 0), batch.reset(0), []
    for _ in range(1000):
        if all(batch.position(game).is_over for game in range(64)):
            break
        actions = agent.act_batch(batch)
        can_act = step.action_mask.any(axis=1)
        assert step.action_mask[np.arange(64), actions][can_act].all()
        faces += [actions[game] for game in range(64) if batch.position(game).needs_roll]
        step = batch.step(actions)
    assert not step.action_mask.any() and not agent.act_batch(batch).any()
    assert np.bincount(faces) / len(faces) == pytest.approx([1 / 6] * 6, abs=0.04)


def test_a_seed_decides_the_moves_in_a_batch_and_each_call_draws_anew():
    batch = make_batch(GAME, 200)
    with pytest.raises(InputError, match="reset"):
        make_agent("random").act_batch(batch)
    batch.reset(0)
    agent = make_agent("random", 5)
    first, second = agent.act_batch(batch), agent.act_batch(batch)
    assert np.array_equal(first, make_agent("random", 5).act_batch(batch))
    assert len(set(first)) == 19 and np.mean(first == second) < 0.2


def test_positions_are_answered_as_a_list_of_them_is():
    listed = [Position(GAME).play(cell) for cell in range(5)]
    answers = [make_agent("greedy", 1).act_batch(one) for one in (listed, Positions(listed))]
    assert answers[0] == answers[1] and len(answers[0]) == 5


class Batched:
    def __init__(self, answer=lambda actions: actions):
        self.sizes, self.answer = [], answer

    def act(self, position):
        raise AssertionError("act_batch should have been asked")

    def act_batch(self, positions):
        self.sizes.append(len(positions))
        return self.answer([position.legal_actions()[0] for position in positions])


@pytest.mark.parametrize("answer", [list, np.array, iter])
def test_an_environment_asks_a_users_act_batch(answer):
    opponent = Batched(answer)
    envs = gymnasium.make_vec("omega_env/Omega-v0", 6, size=3, opponent=opponent, seat=1)
    _, infos = envs.reset(seed=0)
    assert opponent.sizes == [6, 6]
    assert not infos["action_mask"][:, :2].any()


@pytest.mark.parametrize(
    ("answer", "message"),
    [(lambda all_: all_[:1], "1 actions for 2 positions"), (lambda _: 3, "must return a list")],
)
def test_a_wrong_answer_from_act_batch_is_named(answer, message):
    with pytest.raises(InputError, match=message):
        as_batch_agent(Batched(answer)).act_batch([Position(GAME)] * 2)


def test_choose_refuses_what_compiled_code_could_not_take():
    agent, rows = make_agent("greedy"), GAME.start()[None].repeat(2, axis=0)
    streams, over = np.zeros((2, 1), np.uint64), Position.from_moves(GAME, range(16)).row
    for game, given, dice, message in [
        (make_game("omega"), rows, streams, "a row of 159 numbers"),
        (GAME, rows, streams[:1], r"uint64 array of shape \(2, 1\)"),
        (GAME, [rows[0], over], streams, "the game is over"),
        ("omega", rows, streams, "needs a game"),
    ]:
        with pytest.raises(InputError, match=message):
            agent.choose(game, given, dice)
    position = Position(GAME)
    position.row[PLAYER] = 9
    for ask in (agent.act, agent.analyse, lambda one: agent.act_batch([one])):
        with pytest.raises(InputError, match="not a legal position"):
            ask(position)


def test_an_agent_unpickled_from_read_only_buffers_plays_on():
    agent, buffers = make_agent("random", 3), []
    data = pickle.dumps(agent, protocol=5, buffer_callback=buffers.append)
    twin = pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])
    position = Position(GAME)
    assert [twin.act(position) for _ in range(5)] == [agent.act(position) for _ in range(5)]


@pytest.mark.parametrize("name", ["random", "mcts:8", "expert:temperature=1"])
def test_a_batch_and_its_positions_get_the_same_moves_from_one_seed(name):
    batch = make_batch("omega", 16, size=4)
    batch.reset(seed=0)
    of_batch, of_list = make_agent(name, 5), make_agent(name, 5)
    for _ in range(3):
        actions = of_batch.act_batch(batch)
        assert actions.tolist() == of_list.act_batch(batch.positions())
        batch.step(actions)
