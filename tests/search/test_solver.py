import numpy as np
import pytest

from omega_env import Position, make_agent, make_game
from omega_env.arena import play_match
from omega_env.search import solver, tablebase
from omega_env.search import solver as proof
from tests.search import brute_force


def solve(positions):
    rows = np.stack([position.row for position in positions])
    masks = np.stack([position.action_mask() for position in positions])
    wins = solver.winning_actions(positions[0].game, rows, masks)
    return [np.flatnonzero(row).tolist() for row in wins]


@pytest.fixture(params=["table", "search"])
def either_way(request, monkeypatch):
    if request.param == "search":
        monkeypatch.setattr(tablebase, "fits", lambda game: False)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("free", range(4, 9))
@pytest.mark.parametrize("options", [{"size": 3}, {"size": 5}, {"size": 4, "shape": "rhombus"}])
def test_agrees_with_brute_force(free, options):
    positions = list(brute_force.endgames(6, free, **options))
    expected = [brute_force.winning_actions(position) for position in positions]
    assert solve(positions) == expected


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("moves", [[], [0], [0, 1], [0, 4], [3, 5], [0, 1, "swap"]])
def test_sees_the_swap_coming(moves):
    game = make_game("omega", size=3, shape="rhombus", pie_rule=True)
    position = Position.from_moves(game, moves)
    assert solve([position]) == [brute_force.winning_actions(position)]


@pytest.mark.parametrize("free", [9, 10, 11])
def test_side_three_agrees_with_brute_force_further_back(free):
    positions = list(brute_force.endgames(2, free, size=3))
    assert solve(positions) == [brute_force.winning_actions(position) for position in positions]


@pytest.mark.parametrize("opening", ["a2 c3", "a1 c3", "b2 d4 a1", "c3 a1 e5 b1", "a2 b2 c2 d2 e3"])
def test_the_table_and_the_search_agree_on_early_positions(opening, monkeypatch):
    position = Position.from_moves(make_game("omega", size=3), opening)
    from_the_table = solve([position])
    monkeypatch.setattr(tablebase, "fits", lambda game: False)
    assert solve([position]) == from_the_table


def test_white_wins_side_three_only_from_an_edge_and_the_centre():
    game = make_game("omega", size=3)
    [firsts] = solve([Position(game)])
    assert [game.action_names[cell] for cell in firsts] == ["a2", "b1", "b4", "d2", "d5", "e4"]
    seconds = solve([Position.from_moves(game, [cell]) for cell in firsts])
    assert seconds == [[game.action_number("c3")]] * 6


def test_the_second_player_wins_side_three_under_the_pie_rule():
    game = make_game("omega", size=3, pie_rule=True)
    assert solve([Position(game)]) == [[]]
    strong, weak = solve([Position.from_moves(game, turn) for turn in ("a2 c3", "a1 c3")])
    swap = game.action_number("swap")
    assert strong == [swap]
    assert weak and swap not in weak


@pytest.mark.parametrize(("pie_rule", "seat"), [(False, 0), (True, 1)])
def test_the_agent_wins_all_of_side_three_from_the_winning_seat(pie_rule, seat):
    game = make_game("omega", size=3, pie_rule=pie_rule)
    result = play_match(game, "solver:1", "mcts:500", games=40, opening=0)
    assert result.by_seat[seat].wins == 20


def test_a_board_with_too_many_positions_gets_no_table():
    lopsided = make_game("omega", board_map=".......\n.......\n.....##")
    assert lopsided.cells == 19
    for game in (lopsided, make_game("omega", size=4), make_game("omega", size=3, players=3)):
        assert not solver.solves_outright(game)


def test_a_search_that_pauses_often_gives_the_same_answers(monkeypatch):
    positions = list(brute_force.endgames(6, 10, size=5))
    in_one_go = solve(positions)
    monkeypatch.setattr(proof, "_POSITIONS_PER_CALL", 7)
    assert solve(positions) == in_one_go


def test_the_agent_wins_every_won_game_from_thirteen_free_cells():
    won = [p for p in brute_force.endgames(16, 13, size=5) if solve([p])[0]]
    assert len(won) >= 5
    for position in won:
        winner = position.player
        agents = {winner: make_agent("solver:1", 0), 1 - winner: make_agent("mcts:2000", 0)}
        while not position.is_over:
            position.play(agents[position.player].act(position))
        assert position.winner == winner


@pytest.mark.usefixtures("either_way")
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
