import numpy as np
import pytest

from omega_env import Position, make_game
from omega_env.agents.network import NetworkAgent
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.search import gumbel, gumbel_trees
from tests.search import brute_force


class Ignorant:
    """A network with fixed logits that gives every seat the same chance."""

    home_game = None

    def __init__(self, logits=0.0):
        self.logits = logits

    def check(self, game):
        pass

    def predict(self, game, planes, masks):
        win_probabilities = np.full((len(planes), game.players), 1 / game.players, np.float32)
        return np.zeros(masks.shape, np.float32) + np.float32(self.logits), win_probabilities


@pytest.mark.parametrize("free", [5, 6])
def test_search_alone_agrees_with_brute_force_across_several_steps_of_one_player(free):
    agent = NetworkAgent(Ignorant(), simulations=1500, seed=0)
    for position, wins in brute_force.puzzles(5, free, size=3):
        assert agent.analyse(position).policy[wins].sum() > 0.9  # `act` would ask the solver


def test_the_last_of_three_players_takes_a_win_that_is_there():
    agent, tested = NetworkAgent(Ignorant(), simulations=64, seed=0), 0
    for position in brute_force.endgames(60, 8, size=5, players=3):
        wins = [a for a in position.legal_actions() if position.copy().play(a).winner == 2]
        if 0 < len(wins) < 8:
            assert agent.act(position) in wins
            tested += 1
    assert tested >= 5


def test_chance_nodes_give_the_expected_value():
    """Gold must remove a bead. Black then makes the five on a 2, 3, 4 or 6; else it is a draw."""
    game = make_game("oomw", size=3, max_turns=2)
    position = Position.from_diagram(game, "B B\nB\nB .", player=1, roll=5)
    assert brute_force.expected_share(position, 0) == pytest.approx(5 / 6)
    win_probabilities = (
        NetworkAgent(Ignorant(), simulations=2000, seed=0).analyse(position).win_probabilities
    )
    assert win_probabilities[0] == pytest.approx(5 / 6, abs=0.025)


class Forgetful(Ignorant):
    """Its policy all but rules out the swap, yet it knows which colour is winning."""

    def __init__(self, winning_colour):
        super().__init__([0] * 19 + [-8])
        self.plane = 4 + winning_colour  # "observer has colour ..."

    def predict(self, game, planes, masks):
        own = 0.1 + 0.8 * planes[:, 2, 2, self.plane].astype(np.float32)
        return super().predict(game, planes, masks)[0], np.stack([own, 1 - own], axis=1)


@pytest.mark.parametrize(
    ("winning_colour", "simulations", "swaps"),
    [(1, 2, True), (1, 64, True), (2, 1, False), (2, 2, False), (2, 64, False)],
)
def test_the_swap_is_weighed_however_little_the_policy_likes_it(winning_colour, simulations, swaps):
    position = Position.from_moves(make_game("omega", size=3, pie_rule=True), [0, 1])
    agent = NetworkAgent(Forgetful(winning_colour), simulations, seed=0, solver=False)
    assert (agent.act(position) == position.game.action_number("swap")) == swaps


def test_the_budget_is_spent_by_halving():
    schedule = gumbel._halving_schedule(16, 4)[:, 1:-1]  # between the root and the end
    assert schedule[4].tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert schedule[1].tolist() == list(range(16))


def test_sampling_follows_the_policy():
    game = make_game("omega", size=2)
    policy = np.arange(1, 8) / 28
    agent = NetworkAgent(Ignorant(np.log(policy)), samples=True)
    rows = np.tile(game.start(), (20_000, 1))
    actions = agent.choose(game, rows, consecutive_streams(0, len(rows), FOR_AGENTS))
    np.testing.assert_allclose(np.bincount(actions) / len(rows), policy, atol=0.01)


@pytest.mark.parametrize("simulations", [0, 1, 9])
@pytest.mark.parametrize("logits", [-np.inf, np.inf])
def test_a_broken_network_still_plays_legal_actions(logits, simulations):
    position = Position(make_game("omega", size=2))
    agent = NetworkAgent(Ignorant(logits), simulations, seed=0)
    while not position.is_over:
        position.play(agent.act(position))
    assert np.count_nonzero(position.board) == 4


def test_games_are_searched_in_parts_when_their_trees_would_not_fit(monkeypatch):
    positions = list(brute_force.endgames(6, 17, size=3))
    whole = NetworkAgent(Ignorant(), 20, seed=0).act_batch(positions)
    sizes, policy_output = [], gumbel_trees.policy_output

    def measure(rules, forest, *results):
        sizes.append(sum(one.nbytes for one in forest if np.shape(one)[1:2] == (21,)))
        policy_output(rules, forest, *results)

    monkeypatch.setattr(gumbel_trees, "policy_output", measure)
    monkeypatch.setattr(gumbel, "_MAX_FOREST_BYTES", 20_000)
    assert NetworkAgent(Ignorant(), 20, seed=0).act_batch(positions) == whole
    assert 10_000 < max(sizes) <= 20_000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("spread", [0, 0.1, 3, 1e12])
def test_a_sample_is_the_largest_logit_plus_noise(dtype, spread):
    rng = np.random.default_rng(0)
    logits = (spread * rng.normal(size=(2000, 40))).astype(dtype)
    logits[rng.random(logits.shape) < 0.4] = -np.inf
    streams, again = (consecutive_streams(0, len(logits), FOR_AGENTS) for _ in range(2))
    expected = (logits + gumbel.noise(again, 40)).argmax(axis=1)
    np.testing.assert_array_equal(gumbel.sample(logits, streams), expected)
    np.testing.assert_array_equal(streams, again)
