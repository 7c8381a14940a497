"""Reading a board from its text."""

import re
from collections import Counter

import numpy as np

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError
from omega_env._utils.files import MAX_TEXT_BYTES, clean_text
from omega_env.core.game import Game
from omega_env.core.grid import ROW_LETTERS
from omega_env.render.text import EMPTY

_TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;]*m")


def parse_diagram(game: Game, text: str) -> Array:
    """Colours by cell. Case, spacing, coordinates and anything after the board are ignored."""
    if not isinstance(text, str) or len(text) > MAX_TEXT_BYTES:
        raise InputError(f"a diagram must be text of at most {MAX_TEXT_BYTES:,} characters")
    symbols = [EMPTY, *(colour.symbol for colour in game.colours)]
    plain = clean_text(_TERMINAL_STYLE.sub("", text)).upper()
    numbered = enumerate((re.sub(r"[\s\d]", "", line) for line in plain.splitlines()), 1)
    lengths = Counter(ROW_LETTERS[row] for row, _ in game.grid.cells)
    bare_letters = set(ROW_LETTERS[: game.grid.shape[0]]) - set(lengths)  # of rows without cells
    lines = ((number, marks) for number, marks in numbered if marks)

    board: list[int] = []
    # The first row decides, because a later row's letter may also be a colour's symbol.
    has_letters = None
    for letter, length in lengths.items():
        number, marks = next(lines, (0, ""))
        while has_letters and marks.lower() in bare_letters:
            number, marks = next(lines, (0, ""))
        if not marks:
            raise InputError(f"the diagram ends before row {letter}")
        if has_letters is None:
            has_letters = marks[0] == letter.upper() and marks[0] not in symbols
        if has_letters:
            if marks[0] != letter.upper():
                raise InputError(f"diagram, line {number}: the row should start with {letter!r}")
            marks = marks[1:]
        if len(marks) != length:
            raise InputError(
                f"diagram, line {number}: row {letter} needs {length} cells, not {len(marks)}"
            )
        if strange := [mark for mark in marks if mark not in symbols]:
            raise InputError(
                f"diagram, line {number}: {strange[0]!r} is not one of {' '.join(symbols)}"
            )
        board += [symbols.index(mark) for mark in marks]
    number, marks = next(lines, (0, ""))
    if marks and set(marks[1:]) <= set(symbols):
        raise InputError(f"diagram, line {number}: the board has no more rows")
    return np.array(board)
