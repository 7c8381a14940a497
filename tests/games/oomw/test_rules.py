"""One test for each rule and ruling on Oomw's page of the manual."""

import itertools

import pytest

from omega_env import IllegalActionError, InputError, Position, make_game

LENGTHS = (5, 4, 5, 4, 5, 4, 5, 4, 5)
SMALL = make_game("oomw", size=3)


def having(beads, roll=None, player=0, **options):
    """The default board, with these beads on its first spaces and `player` to play `roll`."""
    marks = iter(beads.ljust(41, "."))
    diagram = "\n".join("".join(itertools.islice(marks, length)) for length in LENGTHS)
    return Position.from_diagram(make_game("oomw", **options), diagram, player=player, roll=roll)


def finish_turn(position, first=None):
    """Take the first legal space until the turn ends. Returns the beads, and the steps taken."""
    steps = 0
    while position.legal_actions():
        position.play(position.legal_actions()[0] if steps or first is None else first, roll=False)
        steps += 1
    return "".join(".BG"[colour] for colour in position.board).rstrip("."), steps


def test_the_default_board_is_staggered_with_41_spaces_and_25_fives():
    game = make_game("oomw")
    rows = itertools.groupby(game.action_names, key=lambda name: name[0])
    assert tuple(len(list(row)) for _, row in rows) == LENGTHS
    assert game.action_names[:7] == ("a1", "a3", "a5", "a7", "a9", "b2", "b4")
    assert (game.actions, len(game.fives)) == (41, 25)


def test_the_board_starts_empty_and_the_opening_roll_is_due():
    position = Position(make_game("oomw"))
    assert not position.board.any()
    assert position.needs_roll
    with pytest.raises(IllegalActionError, match="a roll is due first"):
        position.play(0)


def test_the_higher_opening_roll_starts_and_rolls_anew():
    for black, gold in itertools.permutations(range(1, 7), 2):
        position = Position.from_moves(SMALL, [], [black, gold])
        assert (position.player, position.needs_roll) == (gold > black, True)


def test_a_tied_opening_roll_is_rolled_again():
    assert Position.from_moves(SMALL, [], [4, 4]) == Position(SMALL)
    assert Position.from_moves(SMALL, [], [4, 4, 1, 1, 2, 3]).player == 1


def test_player_0_is_black_whoever_starts():
    position = Position.from_moves(SMALL, ["a1"], [1, 6, 2])
    assert (position.colour_of(0), position.board[0]) == (1, 2)
    assert [colour.name for colour in SMALL.colours] == ["black", "gold"]


def test_turns_alternate():
    position = having("", roll=2).play(0, roll=False)
    assert (position.player, position.needs_roll) == (0, False)
    position.play(1, roll=False)
    assert (position.player, position.needs_roll) == (1, True)


def test_a_1_replaces_an_opposing_bead():
    assert having("BGG", roll=1).legal_actions() == [1, 2]
    assert finish_turn(having("BGG", roll=1)) == ("BBG", 1)


@pytest.mark.parametrize("beads", ["", "BB"])
def test_a_1_places_when_the_opponent_has_no_bead_on_the_board(beads):
    assert finish_turn(having(beads, roll=1)) == (beads + "B", 1)


@pytest.mark.parametrize("roll", [2, 3, 4])
def test_a_2_3_or_4_places_that_many(roll):
    assert having("BG", roll, player=1).legal_actions() == list(range(2, 41))
    assert finish_turn(having("BG", roll, player=1)) == ("BG" + "G" * roll, roll)


def test_a_5_removes_an_opposing_bead():
    assert having("BGG", roll=5).legal_actions() == [1, 2]
    assert finish_turn(having("BGG", roll=5)) == ("B.G", 1)


def test_a_6_offers_removing_and_placing():
    assert having("BGGG", roll=6).legal_actions() == list(range(1, 41))


def test_a_6_that_starts_by_removing_removes_two():
    assert having("BGGG", roll=6).play(2).legal_actions() == [1, 3]
    assert finish_turn(having("BGGG", roll=6), first=1) == ("B..G", 2)


def test_a_6_that_starts_by_placing_places_two():
    assert having("BGGG", roll=6).play(4).legal_actions() == list(range(5, 41))
    assert finish_turn(having("BGGG", roll=6), first=4) == ("BGGGBB", 2)


def test_a_6_never_mixes_even_when_half_of_it_is_impossible():
    assert finish_turn(having("BG", roll=6), first=1) == ("B", 1)
    assert finish_turn(having("G" + "B" * 23, roll=6), first=24) == ("G" + "B" * 24, 1)


def test_placing_stops_when_the_supply_runs_out():
    assert finish_turn(having("B" * 22, roll=4)) == ("B" * 24, 2)


def test_with_no_supply_a_6_can_only_remove():
    assert having("GG" + "B" * 24, roll=6).legal_actions() == [0, 1]


@pytest.mark.parametrize("roll", [1, 5])
def test_removed_and_replaced_beads_return_to_their_owner(roll):
    position = having("B" * 24, roll, player=1).play(0, roll=False)
    position.roll(4)
    assert finish_turn(position)[1] == 1


@pytest.mark.parametrize(
    ("beads", "roll"),
    [("", 5), ("BB", 5), ("G" + "B" * 24, 1), ("G" + "B" * 24, 3), ("B" * 24, 1), ("B" * 24, 6)],
)
def test_a_turn_with_nothing_possible_is_skipped(beads, roll):
    position = having(beads, roll)
    assert (position.player, position.needs_roll) == (1, True)
    assert finish_turn(position) == (beads, 0)


def test_the_game_ends_in_mid_turn_when_the_board_is_full():
    position = having("B" * 20 + "G" * 20, roll=4).play(40)
    assert (position.is_over, position.is_truncated) == (True, False)


def test_a_five_is_a_space_and_its_four_diagonal_neighbours():
    game = make_game("oomw", size=3, shape="grid")
    assert Position.from_diagram(game, "B.B\n.B.\nB.B").scores() == [1, 0]
    assert Position.from_diagram(game, ".B.\nBBB\n.B.").scores() == [0, 0]
    assert Position.from_diagram(game, "B.B\n.G.\nB.B").scores() == [0, 0]


def test_fives_may_overlap():
    game = make_game("oomw", size=3, columns=5)
    assert Position.from_diagram(game, "GGG\nGG\nGGG").scores() == [0, 2]


@pytest.mark.parametrize(
    ("diagram", "winner"),
    [("BBGG\nBGB\nBBGG", 0), ("BBGG\nGBG\nBBGG", 1), ("BBGG\nBBG\nBBGG", None)],
)
def test_more_fives_win_and_equal_counts_draw(diagram, winner):
    position = Position.from_diagram(make_game("oomw", size=3, columns=7), diagram)
    assert (position.is_over, position.winner) == (True, winner)


def test_the_turn_limit_truncates_without_a_winner():
    position = having("B" * 14, roll=2, max_turns=1)
    finish_turn(position)
    assert position.scores()[0] > 0
    assert (position.is_over, position.is_truncated, position.winner) == (True, True, None)


def test_skipped_turns_count_towards_the_limit_which_is_500():
    game = make_game("oomw")
    assert not Position.from_moves(game, [], [2, 1, *[5] * 499]).is_over
    assert Position.from_moves(game, [], [2, 1, *[5] * 500]).is_truncated


def test_filling_the_board_in_the_last_turn_is_no_truncation():
    position = having("B" * 23 + "G" * 17, roll=2, max_turns=1).play(40)
    assert (position.is_truncated, position.winner) == (False, 0)


@pytest.mark.parametrize(
    ("roll", "space", "reason"),
    [
        (3, "a3", "it holds a gold bead, and Black rolled 3 and must place 3 beads"),
        (5, "a5", "it is empty, and Black rolled 5 and must remove 1 bead"),
        (1, "a1", "it holds a black bead, and Black rolled 1 and must replace 1 bead"),
    ],
)
def test_a_refusal_says_what_the_roll_asks_for(roll, space, reason):
    with pytest.raises(IllegalActionError, match=f"cannot play {space} .*{reason}"):
        having("BG", roll).play(space)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 10}, "50 spaces.*48 beads"),
        ({"size": 7, "shape": "grid"}, "49 spaces"),
        ({"board_map": ".......\n" * 7}, "49 spaces"),
        ({"size": 2}, "no five fits"),
        ({"board_map": "...\n.#.\n..."}, "no five fits"),
        ({"board_map": "...\n...\n...", "shape": "grid"}, "leave out size"),
        ({"columns": 27}, "from 1 to 26"),
        ({"shape": "hexagon"}, "choose from staggered, grid"),
        ({"players": 3}, "for two players"),
        ({"max_turns": 0}, "from 1 to 30,000"),
        ({"max_turns": 2**15}, "from 1 to 30,000"),
    ],
)
def test_impossible_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        make_game("oomw", **options)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("G" * 25,), "25 gold beads; the set has 24"),
        (("", 7), "roll must be a whole number from 1 to 6"),
        (("", 1, 2), "player must be a whole number from 0 to 1"),
    ],
)
def test_diagrams_that_no_game_reaches_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        having(*arguments)
