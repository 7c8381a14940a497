"""One test for each rule and ruling on Omega's page of the manual."""

import itertools

import pytest

from omega_env import IllegalActionError, InputError, Position, make_game


def after(moves=(), **options):
    return Position.from_moves(make_game("omega", **options), moves)


def in_order(**options):
    """The game in which every stone takes the first free cell."""
    position = after(**options)
    while not position.is_over:
        position.play(position.legal_actions()[0])
    return position


def test_the_default_is_two_players_on_side_5():
    game = make_game("omega")
    assert (game.players, game.cells, game.actions) == (2, 61, 61)


def test_the_colours_are_white_black_red_and_blue():
    colours = make_game("omega", players=4).colours
    assert [colour.name for colour in colours] == ["white", "black", "red", "blue"]


@pytest.mark.parametrize("size", range(2, 11))
def test_a_hexagon_has_its_number_of_cells(size):
    assert make_game("omega", size=size).cells == 3 * size * (size - 1) + 1


def test_cells_are_numbered_row_by_row():
    names = make_game("omega").action_names
    rows = [list(row) for _, row in itertools.groupby(names, key=lambda name: name[0])]
    assert [len(row) for row in rows] == [5, 6, 7, 8, 9, 8, 7, 6, 5]
    assert (names[0], names[5], names[30], names[35], names[60]) == ("a1", "b1", "e5", "f2", "i9")


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_turn_is_one_step_per_colour_by_one_player(players):
    position, movers = after(players=players), []
    for cell in range(2 * players**2):
        movers.append(position.player)
        position.play(cell)
    assert movers == [player for player in range(players) for _ in range(players)] * 2
    assert position.board[: len(movers)].tolist() == list(range(1, players + 1)) * 2 * players


def test_a_stone_needs_a_free_cell():
    with pytest.raises(IllegalActionError, match=r"a1 \(action 0\): it holds a white stone"):
        after(["a1"]).play("a1")


def test_there_is_no_passing():
    assert after([0, 1, 2]).legal_actions() == list(range(3, 61))


@pytest.mark.parametrize(("players", "stones"), [(2, 60), (3, 54), (4, 48)])
def test_the_game_ends_when_a_round_no_longer_fits(players, stones):
    assert not after(range(stones - 1), players=players).is_over
    position = after(range(stones), players=players)
    assert position.is_over
    assert position.legal_actions() == []
    with pytest.raises(IllegalActionError, match="the game is over"):
        position.play(60)


def test_a_round_that_just_fits_is_played():
    assert in_order(shape="rhombus", size=4, players=4).board.all()


def test_the_score_is_the_product_of_group_sizes():
    game = make_game("omega", board_map="." * 24)
    position = Position.from_diagram(game, "W B WW B WW B WWWW B WWW BBBBBBBB")
    assert position.scores() == [48, 8]
    assert position.winner == 0


def test_a_cell_has_six_neighbours():
    game = make_game("omega")
    others = [name for name in game.action_names if name not in ("e5", "a1")]
    joined = [name for name in others if after(["e5", "a1", name]).scores()[0] == 2]
    assert joined == ["d4", "d5", "e4", "e6", "f5", "f6"]


def test_a_colour_without_stones_scores_1():
    assert after(players=3).scores() == [1, 1, 1]


def test_there_is_no_winner_before_the_end():
    assert after(["a1", "c3", "a2"]).winner is None


@pytest.mark.parametrize(
    ("players", "diagram", "winner"),
    [(2, "WBWB", 1), (3, "WBRWBRWBR", 2), (3, "RWWWRBBBR", 1), (4, "UWWWWUBBRRURRBBU", 2)],
)
def test_a_tie_goes_to_the_latest_of_the_tied_colours(players, diagram, winner):
    game = make_game("omega", players=players, board_map="." * players**2)
    position = Position.from_diagram(game, diagram)
    assert position.scores().count(max(position.scores())) > 1
    assert position.winner == winner


@pytest.mark.parametrize(("players", "fewest_in_box"), [(2, 136), (3, 91), (4, 68)])
def test_the_box_has_enough_stones_for_the_largest_board(players, fewest_in_box):
    board = in_order(size=10, players=players).board
    assert (board == players).sum() <= fewest_in_box - 1


def test_the_swap_is_offered_only_in_place_of_the_second_turn():
    offered = [61 in after(range(stones), pie_rule=True).legal_actions() for stones in range(8)]
    assert offered == [stones == 2 for stones in range(8)]
    with pytest.raises(IllegalActionError, match="only the second player may swap"):
        after([0, 1, 2], pie_rule=True).play("swap")


def test_there_is_no_swap_without_the_pie_rule():
    with pytest.raises(IllegalActionError, match="out of range"):
        after([0, 1]).play(61)


def test_after_a_swap_the_first_player_is_black_and_moves():
    position = after([0, 1, "swap"], pie_rule=True)
    assert (position.player, position.colour_of(0), position.colour_of(1)) == (0, 2, 1)
    assert position.board[:3].tolist() == [1, 2, 0]
    assert position.legal_actions() == list(range(2, 61))


def test_scores_follow_the_swap():
    assert after(["a1", "e5", "swap", "a2"], pie_rule=True).scores() == [1, 2]


def test_after_a_swap_ties_still_go_to_black():
    position = after([0, 1, "swap", 2, 3], pie_rule=True, board_map="....")
    assert (position.scores(), position.winner) == ([1, 1], 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 1}, "from 2 to 10"),
        ({"size": 11}, "from 2 to 10"),
        ({"size": 5.0}, "whole number"),
        ({"size": "5"}, "whole number"),
        ({"size": 17, "shape": "rhombus"}, "from 2 to 16"),
        ({"size": 23, "shape": "triangle"}, "from 2 to 22"),
        ({"shape": "hexagone"}, "did you mean 'hexagon'"),
        ({"players": 1}, "from 2 to 4"),
        ({"players": 5}, "from 2 to 4"),
        ({"players": 3, "pie_rule": True}, "for two players"),
        ({"pie_rule": "no"}, "true or false"),
        ({"size": 2, "players": 3}, "needs 9 cells, and this board has 7"),
        ({"size": 2, "shape": "triangle"}, "needs 4 cells"),
        ({"board_map": "\n".join(["." * 17] * 16)}, "272 cells; the limit is 271"),
        ({"board_map": "....", "size": 7}, "leave out size"),
        ({"player": 3}, "did you mean 'players'"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        make_game("omega", **options)


@pytest.mark.parametrize(
    ("diagram", "turn", "message"),
    [
        ("WW...", {}, "no game has 2 white, 0 black"),
        ("B....", {}, "no game has 0 white, 1 black"),
        ("WBWBW", {}, "the game ends at 4"),
        ("WB...", {"swapped": True}, "needs the pie rule"),
        ("WB...", {"swap": True}, "did you mean 'swapped'"),
    ],
)
def test_diagrams_that_no_game_reaches_are_refused(diagram, turn, message):
    with pytest.raises(InputError, match=message):
        Position.from_diagram(make_game("omega", board_map="....."), diagram, **turn)
