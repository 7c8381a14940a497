import numpy as np
import pytest

from omega_env import Position, make_agent, make_game
from omega_env.search import solver
from tests.search import brute_force


def solve(positions):
    rows = np.stack([position.row for position in positions])
    masks = np.stack([position.action_mask() for position in positions])
    wins = solver.winning_actions(positions[0].game, rows, masks)
    return [np.flatnonzero(row).tolist() for row in wins]


@pytest.mark.parametrize("free", range(4, 9))
@pytest.mark.parametrize("options", [{"size": 3}, {"size": 5}, {"size": 4, "shape": "rhombus"}])
def test_agrees_with_brute_force(free, options):
    positions = list(brute_force.endgames(6, free, **options))
    expected = [brute_force.winning_actions(position) for position in positions]
    assert solve(positions) == expected


@pytest.mark.parametrize("moves", [[], [0], [0, 1], [0, 4], [3, 5], [0, 1, "swap"]])
def test_sees_the_swap_coming(moves):
    game = make_game("omega", size=3, shape="rhombus", pie_rule=True)
    position = Position.from_moves(game, moves)
    assert solve([position]) == [brute_force.winning_actions(position)]


def test_the_agent_wins_every_won_game_from_thirteen_free_cells():
    won = [p for p in brute_force.endgames(16, 13, size=5) if solve([p])[0]]
    assert len(won) >= 5
    for position in won:
        winner = position.player
        agents = {winner: make_agent("solver:1", 0), 1 - winner: make_agent("mcts:2000", 0)}
        while not position.is_over:
            position.play(agents[position.player].act(position))
        assert position.winner == winner


def test_only_an_action_that_throws_away_a_win_is_replaced():
    [(position, wins)] = brute_force.puzzles(1, 7, size=3)
    actions = np.array(position.legal_actions())
    kept = solver.keep_wins(position.game, np.tile(position.row, (7, 1)), actions)
    assert kept.tolist() == [action if action in wins else wins[0] for action in actions]


def test_analysis_is_certain_within_reach():
    [(position, wins)] = brute_force.puzzles(1, 7, size=3)
    analysis = make_agent("solver", 0).analyse(position)
    assert np.flatnonzero(analysis.policy).tolist() == wins
    assert analysis.win_probabilities[position.player] == 1


def test_other_games_and_long_games_are_refused_not_overrun():
    for game in (make_game("oomw"), make_game("omega", players=3), make_game("omega")):
        with pytest.raises(ValueError, match="cannot be solved"):
            solver.winning_actions(game, game.start()[None], np.ones((1, game.actions), np.int8))
