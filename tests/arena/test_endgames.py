import pytest

from omega_env import InputError, Position, make_game
from omega_env.arena import score_endgames
from omega_env.arena.perfect_play import won_endgames
from tests.arena import players


def winner_by_brute_force(position, known):
    key = position.board.tobytes()
    if key not in known and not position.is_over:
        after = (position.copy().play(action) for action in position.legal_actions())
        wins = any(winner_by_brute_force(child, known) == position.player for child in after)
        known[key] = position.player if wins else 1 - position.player
    return known.get(key, position.winner)


def test_the_positions_are_won_and_most_moves_throw_the_win_away():
    game, known = make_game("omega", size=3), {}
    rows, wins = won_endgames(game, 4)
    assert len({row.tobytes() for row in rows}) == 4
    for row, marked in zip(rows, wins, strict=True):
        position = Position(game, row)
        legal = position.legal_actions()
        after = {action: position.copy().play(action) for action in legal}
        good = [a for a in legal if winner_by_brute_force(after[a], known) == position.player]
        assert good == marked.nonzero()[0].tolist()
        assert 0 < len(good) <= len(legal) / 2


def test_the_figure_runs_from_chance_to_perfect_play():
    random, greedy, solver = (score_endgames("omega", a) for a in ("random", "greedy", "solver:1"))
    assert random.interval[0] < random.chance < random.interval[1]
    assert random.kept < greedy.kept < solver.kept == solver.positions == 200


def test_the_positions_do_not_depend_on_the_seed():
    assert len({score_endgames("omega", players.first_cell, seed=seed) for seed in (0, 1)}) == 1


@pytest.mark.parametrize("agent", [players.raises, players.far_off])
def test_a_failing_agent_keeps_nothing(agent):
    assert score_endgames("omega", agent).kept == 0


@pytest.mark.parametrize("options", [{"size": 2, "pie_rule": True}, {"board_map": "..\n.."}])
def test_a_tiny_board_gives_the_positions_that_it_has(options):
    result = score_endgames(make_game("omega", **options), "solver:1", positions=100)
    assert result.kept == result.positions < 100


@pytest.mark.parametrize("game", [make_game("oomw"), make_game("omega", players=3)])
def test_other_games_are_refused(game):
    with pytest.raises(InputError, match="cannot be solved"):
        score_endgames(game, "random")
