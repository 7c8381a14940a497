import numpy as np
import pytest

from omega_env import InputError, Position, make_agent, make_game, oomw_v0
from omega_env.arena import play_match
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.search import mcts
from tests.search import brute_force


@pytest.mark.parametrize(("name", "free"), [("mcts:5000", 7), ("mcts:5000", 8), ("uct:20000", 7)])
def test_agrees_with_brute_force_on_either_step_of_a_turn(name, free):
    for position, wins in brute_force.puzzles(8, free, size=3):
        assert make_agent(name, 0).act(position) in wins


def test_a_proved_result_is_reported_as_certain():
    for position in brute_force.endgames(10, 6, size=3):
        win_probabilities = make_agent("mcts:5000", 0).analyse(position).win_probabilities
        assert win_probabilities[brute_force.winner_of(position)] == 1


@pytest.mark.parametrize("name", ["mcts:20000", "uct:50000"])
def test_chance_nodes_give_the_expected_value(name):
    game = make_game("oomw", size=3, max_turns=3)
    position = Position.from_diagram(game, "B B\n.\n. .", player=0, roll=2)
    truth = brute_force.expected_share(position, 0)
    assert truth == pytest.approx(5 / 9)
    assert make_agent(name, 0).analyse(position).win_probabilities[0] == pytest.approx(
        truth, abs=0.02
    )


def test_search_does_not_depend_on_the_real_dice():
    choices = []
    for later_rolls in ([2] * 20, [5] * 20):
        env = oomw_v0.env()
        env.reset(seed=later_rolls[0], options={"rolls": [6, 1, 4, *later_rolls]})
        choices.append(make_agent("mcts:300", 7).analyse(env.unwrapped.position).policy)
    np.testing.assert_array_equal(*choices)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("simulations", [1, 2, 50])
def test_a_game_is_searched_alike_alone_and_in_a_batch(plain, simulations):
    positions = list(brute_force.endgames(5, 30, size=5, players=3))
    game, rows = positions[0].game, np.stack([position.row for position in positions])
    together = mcts.search(game, rows, consecutive_streams(0, 5, FOR_AGENTS), simulations, plain)
    for index, position in enumerate(positions):
        stream = consecutive_streams(index, 1, FOR_AGENTS)
        alone = mcts.search(game, rows[[index]], stream, simulations, plain)
        assert alone.actions[0] == together.actions[index] in position.legal_actions()
        np.testing.assert_array_equal(alone.visits[0], together.visits[index])
        assert alone.visits.sum() == simulations
        assert alone.win_probabilities.sum() == pytest.approx(1, abs=1e-4)


def test_plain_uct_tries_every_action_before_any_twice():
    policy = make_agent("uct:61", 0).analyse(Position(make_game("omega"))).policy
    np.testing.assert_allclose(policy, 1 / 61)


def test_a_full_tree_stops_growing_and_the_search_goes_on(monkeypatch):
    monkeypatch.setattr(mcts, "_MAX_TREE_BYTES", 10_000)
    game = make_game("omega")
    found = mcts.search(game, game.start()[None], consecutive_streams(0, 1, FOR_AGENTS), 3000)
    assert found.visits.sum() == 3000


@pytest.mark.parametrize(
    ("options", "opponent", "least"),
    [({}, "uct:300", 0.9), ({"players": 3}, "heuristic", 0.45), ({"players": 4}, "heuristic", 0.4)],
)
def test_mcts_is_strong(options, opponent, least):
    result = play_match(make_game("omega", **options), "mcts:300", opponent, games=36, seed=1)
    assert result.wins >= least * result.games


def test_heuristic_is_strong_in_both_games():
    assert play_match("omega", "heuristic", "greedy", games=100, seed=1).wins >= 90
    assert play_match(make_game("omega", size=8), "heuristic", "greedy", 20, seed=1).wins >= 18
    assert play_match("oomw", "heuristic", "random", games=300, seed=1).wins >= 291


@pytest.mark.parametrize(
    "position",
    [
        Position(make_game("omega", size=2)),
        Position.from_diagram(make_game("oomw", size=3), "B B\n.\n. .", player=0, roll=2),
    ],
)
@pytest.mark.parametrize("plain", [False, True])
def test_a_search_that_pauses_often_gives_the_same_results(position, plain, monkeypatch):
    game, rows = position.game, np.tile(position.row, (3, 1))

    def search():
        streams = consecutive_streams(0, 3, FOR_AGENTS)
        return (*mcts.search(game, rows, streams, 200, plain), streams)

    in_one_go = search()
    calls, kernel = [], mcts._search
    monkeypatch.setattr(mcts, "_SIMULATIONS_PER_CALL", 7)
    monkeypatch.setattr(mcts, "_search", lambda *arguments: calls.append(kernel(*arguments)))
    for paused, whole in zip(search(), in_one_go, strict=True):
        np.testing.assert_array_equal(paused, whole)
    assert len(calls) >= in_one_go[1].sum() / 7


@pytest.mark.parametrize("name", ["uct", "mcts", "solver"])
@pytest.mark.parametrize("simulations", [0, -1, 2.5, "9", None, True, 10**7])
def test_a_bad_number_of_simulations_is_refused_on_assignment(name, simulations):
    agent = make_agent(name, 0)
    with pytest.raises(InputError, match="simulations must be a whole number"):
        agent.simulations = simulations
    assert agent.simulations == 1000


def test_after_a_proof_the_policy_holds_only_the_proved_action():
    for position, wins in brute_force.puzzles(4, 6, size=3):
        [action] = np.flatnonzero(make_agent("mcts:5000", 0).analyse(position).policy)
        assert action in wins
