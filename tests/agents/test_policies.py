"""Policies from elsewhere, temperatures, and the hooks of a predictor."""

import pickle

import numpy as np
import pytest

from omega_env import IllegalActionError, InputError, Position, make_agent, make_batch, make_game
from omega_env.agents import policy_agent
from omega_env.agents.names import AgentName, parse_name
from omega_env.agents.network import NetworkAgent
from omega_env.core.flow import masks_of
from omega_env.envs.aec import BoardGameEnv
from omega_env.search import gumbel
from tests.envs.tables import random_game
from tests.search.brute_force import winning_actions

GAME = make_game("omega", size=3)
START = Position(GAME)


def fours_and_ones(observations, masks):
    """Cell 0 is four times as likely as cell 1, and no other is likely at all."""
    return np.tile([np.log(4), 0, *[-50.0] * (masks.shape[1] - 2)], (len(masks), 1))


def clueless(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


def shares(agent, position=START, draws=4000):
    actions = agent.choose(position.game, position.row[None].repeat(draws, axis=0), None)
    return np.bincount(actions, minlength=position.game.actions) / draws


@pytest.mark.parametrize(
    ("temperature", "first"), [(0, 1), (1e-300, 1), (0.5, 16 / 17), (1, 0.8), (2, 2 / 3)]
)
def test_a_temperature_draws_from_the_policy_raised_to_its_inverse(temperature, first):
    agent = policy_agent(fours_and_ones, temperature=temperature, seed=0)
    assert shares(agent)[:2] == pytest.approx([first, 1 - first], abs=0.025)
    if temperature:
        assert pickle.loads(pickle.dumps(agent)).analyse(START).policy[0] == pytest.approx(first)


def test_a_new_temperature_replaces_the_old():
    agent = policy_agent(fours_and_ones, temperature=2).with_temperature(1)
    assert agent.analyse(START).policy[0] == pytest.approx(0.8)
    assert shares(agent.with_temperature(0))[0] == 1


@pytest.mark.parametrize("name", ["greedy", "heuristic", "mcts:200"])
def test_a_temperature_by_name_varies_the_moves_and_keeps_them_legal(name):
    position = Position.from_moves(GAME, "a1 c3 a2 e5")
    cold, hot = (
        shares(make_agent(f"{name}:temperature={heat}", 0), position, 300) for heat in (0.01, 50)
    )
    assert np.flatnonzero(hot).tolist() == position.legal_actions()
    assert cold.max() > 1.5 * hot.max()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("greedy:temperature=-1", "temperature must be a number from 0 to 1000, not -1"),
        ("greedy:temperature=nan", "temperature must be a number"),
        ("greedy:temperature=warm", "not 'warm'"),
        ("greedy:temperatur=1", "did you mean 'temperature'"),
        ("greedy:temperature=1:temperature=2", "only once"),
        ("mcts:solver=off", "only a network's search has a solver"),
        ("pretrained:solver=maybe", "unknown value of solver"),
        ("python:builtins:len:temperature=1", "gives only moves"),
    ],
)
def test_a_bad_option_in_a_name_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        make_agent(name)


def test_options_follow_any_name_but_are_not_cut_from_a_path():
    parsed = parse_name("runs/a:solver=off:temperature=.5")
    assert parsed == AgentName("file", "runs/a", temperature=0.5, solver=False)
    assert parse_name("expert-v2:200:solver=on") == AgentName("built-in", "expert-v2", 200, 0, True)
    for path in (r"C:\runs\lr=0.1", "runs/a:lr=0.1/best.safetensors", "runs/lr=0.1"):
        assert parse_name(path) == AgentName("file", path)


@pytest.mark.parametrize("options", [{}, {"features": True}, {"flat": True}], ids=str)
def test_a_policy_sees_what_an_environment_with_the_same_options_shows(options):
    env, seen = BoardGameEnv(GAME, **options), []
    env.reset(options={"moves": "a1 b2 c3"})

    def policy(observations, masks):
        seen.extend((observations[0], masks[0]))
        return masks.argmax(axis=1)

    agent = policy_agent(policy, **options)
    assert agent.act(env.position) == 1
    assert agent.analyse(env.position).win_probabilities is None
    for shown, given in zip(env.last()[0].values(), seen[:2], strict=True):
        assert shown.dtype == given.dtype and np.array_equal(shown, given)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([0.25], [0.25, 0.5, 0.25]), ([[0.25]], [0.25, 0.5, 0.25]), ([[1, -0.5, -0.5]], [0, 1, 0])],
)
def test_values_are_the_movers_first_and_become_win_probabilities_by_player(values, expected):
    position = Position.from_moves(make_game("omega", size=3, players=3), [0, 1, 2])
    agent = policy_agent(lambda _, masks: (np.zeros(masks.shape), values))
    assert agent.analyse(position).win_probabilities == pytest.approx(expected)


def test_torch_tensors_are_taken_as_they_come():
    torch = pytest.importorskip("torch")
    logits = torch.eye(19, dtype=torch.bfloat16, requires_grad=True)[7:8]
    assert policy_agent(lambda *_: (logits, logits.sum(1))).act(START) == 7


def test_search_keeps_won_endgames_unless_the_solver_is_left_out():
    positions = [Position.from_moves(GAME, random_game(GAME, seed)[0][:12]) for seed in range(40)]
    won = [(one, wins) for one in positions if (wins := winning_actions(one))]

    def thrown_away(**options):
        agent = policy_agent(clueless, simulations=2, seed=0, **options)
        return sum(agent.act(position) not in wins for position, wins in won)

    assert thrown_away() == thrown_away(temperature=10) == 0 < thrown_away(solver=False)


@pytest.mark.parametrize(
    ("answer", "options", "message"),
    [
        (np.zeros((1, 61)), {}, r"return logits of shape \(1, 19\)"),
        (np.full((1, 19), np.nan), {}, "logits hold NaN"),
        (None, {}, "must be numbers, not NoneType"),
        ((np.zeros((1, 19)), np.zeros((1, 3))), {}, r"values of shape \(1, 3\)"),
        (np.zeros((1, 19)), {"simulations": 1}, "a search needs values"),
        (None, {"simulations": -1}, "simulations must be a whole number"),
        (None, {"planes": "fetures"}, "did you mean 'features'"),
    ],
)
def test_a_policys_mistake_is_named(answer, options, message):
    with pytest.raises(InputError, match=message):
        policy_agent(lambda *_: answer, **options).act(START)


def test_a_policy_that_names_an_illegal_action_is_not_corrected_in_silence():
    with pytest.raises(IllegalActionError, match="chose action 0, which its mask forbids"):
        policy_agent(lambda *_: np.array([0])).act(Position(GAME).play(0))


class Compiled:
    """A predictor that needs no planes."""

    home_game = None

    def check(self, game):
        pass

    def evaluate(self, game, rows):
        logits = np.where(masks_of(game.rules, rows, 19), np.arange(19), -np.inf)
        return logits.astype(np.float32), np.full((len(rows), 2), 0.5, np.float32)


class Searching(Compiled):
    def search(self, game, rows, streams, settings):
        found = gumbel.search(game, rows, streams, lambda at: self.evaluate(game, at), settings)
        return found._replace(actions=np.full(len(rows), settings.simulations))


def test_a_predictor_may_bring_its_own_evaluation_and_search():
    assert (
        NetworkAgent(Compiled()).act(START)
        == NetworkAgent(Compiled(), 4, solver=False).act(START)
        == 18
    )
    agent = NetworkAgent(Searching(), 4, solver=False)
    assert agent.act(START) == 4
    with pytest.raises(InputError, match="simulations must be a whole number from 0"):
        agent.simulations = 2.5


@pytest.mark.parametrize("simulations", [0, 4])
def test_a_policy_with_a_batch_size_gets_no_other_and_plays_the_same(simulations):
    sizes = []

    def policy(observations, masks):
        sizes.append((len(observations), len(masks)))
        return np.sin(masks.cumsum(axis=1) * 7.0), np.cos(observations.sum(axis=1))

    batch = make_batch("omega", 19, size=4, opening=5)
    batch.reset(seed=0)
    options = {"flat": True, "simulations": simulations, "seed": 0}
    fixed = policy_agent(policy, batch_size=8, **options).act_batch(batch)
    assert set(sizes) == {(8, 8)}
    np.testing.assert_array_equal(fixed, policy_agent(policy, **options).act_batch(batch))
    with pytest.raises(InputError, match="batch_size must be a whole number from 1"):
        policy_agent(policy, batch_size=0)


@pytest.mark.parametrize("simulations", [0, 4])
def test_a_network_that_gives_nan_does_not_play(simulations):
    class Diverged:
        home_game = None

        def check(self, game):
            pass

        def predict(self, game, planes, masks):
            return np.full(masks.shape, np.nan), np.full((len(masks), 2), 0.5)

    with pytest.raises(InputError, match="hold NaN"):
        NetworkAgent(Diverged(), simulations).act(Position(make_game(size=3)))
