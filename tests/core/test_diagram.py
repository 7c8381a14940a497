import pytest

from omega_env import InputError, Position, make_game
from omega_env.render import to_text

GAME = make_game("omega", size=2)
BOARD = [1, 0, 2, 0, 0, 0, 0]
DIAGRAM = "  1 2\n a W . 3\nb B . .\n c . .\n"


@pytest.mark.parametrize(
    "text",
    [
        DIAGRAM,
        "W.\nB..\n..",
        DIAGRAM.lower(),
        DIAGRAM.upper(),
        "\ufeff" + DIAGRAM.replace("\n", " \r\n"),
        DIAGRAM.replace(" ", "\u00a0"),
        DIAGRAM.replace(" ", "\t").replace("\n", "\n\n"),
        DIAGRAM.replace("W", "\x1b[1;37mW\x1b[0m"),
        to_text(Position.from_moves(GAME, [0, 2]).scene()),
    ],
    ids=repr,
)
def test_diagrams_are_read_as_people_type_and_paste_them(text):
    assert Position.from_diagram(GAME, text).board.tolist() == BOARD


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends before row a"),
        ("W.\nB..", "ends before row c"),
        ("W.\nB..\n..\n..", "line 4: the board has no more rows"),
        ("W.\nB.\n..", "line 2: row b needs 3 cells, not 2"),
        ("W.\nR..\n..", "line 2: 'R' is not one of . W B"),
        # The letter of row b must not pass for a black stone, nor the stone for the letter.
        ("a W .\nb . .\nc . .", "line 2: row b needs 3 cells, not 2"),
        ("..\nB...\n..", "line 2: row b needs 3 cells, not 4"),
        ("a . .\nc . . .\nb . .", "line 2: the row should start with 'b'"),
        ("." * 70_000, "at most 65,536"),
        (None, "must be text"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_diagrams_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        Position.from_diagram(GAME, text)


@pytest.mark.parametrize(("shape", "size"), [("hexagon", 10), ("rhombus", 16), ("triangle", 22)])
def test_the_largest_boards_are_read_back(shape, size):
    game = make_game("omega", shape=shape, size=size, players=4)
    position = Position.from_moves(game, range(0, game.cells, 2))
    assert Position.from_diagram(game, str(position)) == position
