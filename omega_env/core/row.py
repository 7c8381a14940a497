"""The flat int16 row that holds a position.

    header | a colour for each cell | OFF_BOARD | a colour for each square of the grid

Colour 0 is an empty cell. The board is there twice so that masks, which go by cell, and
planes, which go by square, are both straight loops that the compiler can vectorise. Tables
of neighbours point at the lone OFF_BOARD entry where a cell has none.
"""

import math
from typing import Any

from omega_env._utils.arrays import Array, Row
from omega_env.jit import inlined
from omega_env.jit.vectors import LANES, count_equal

MAX_PLAYERS = 4
COLOUR_SLOTS = MAX_PLAYERS + 1  # the length of an array by colour, in which 0 is empty
MAX_ACTIONS = 272
MAX_LINKED = MAX_ACTIONS + 1  # cells, with the entry that stands for no neighbour
MAX_FACTS = 32
MAX_SIDE = 26  # rows or columns of a grid: there is a letter for each row
OFF_BOARD = -1
NOBODY = -1

# The header.
RECENT = 0  # four slots: the cells that the latest turn changed, else NOBODY
PLAYER = 4  # who moves, or who rolls
STATUS = 5
WINNER = 6  # a player, or NOBODY
FIRST_OWNER = 7  # the player who owns colour 1; the others follow in turn order
OWN_SLOTS = 8  # eight slots for the game's own use
BOARD = 16

# Values of STATUS. From FINISHED on, the game is over.
TO_MOVE = 0
TO_ROLL = 1
FINISHED = 2
TRUNCATED = 3
FORFEITED = 4  # by PLAYER


def row_length(cells: int, squares: int) -> int:
    return BOARD + cells + 1 + squares


MAX_ROW = row_length(MAX_ACTIONS, MAX_SIDE**2)


@inlined
def first_square(rules: Any) -> int:
    return int(BOARD + rules.cells + 1)


@inlined
def set_cell(rules: Any, row: Row, cell: int, colour: int) -> None:
    """Give a cell a colour, or 0 for none, in both of the row's copies of the board."""
    row[BOARD + cell] = colour
    row[first_square(rules) + rules.square_of[cell]] = colour


@inlined
def count_cells(rules: Any, row: Row, colour: int) -> int:
    """How many cells hold this colour."""
    count, at = 0, BOARD + rules.cells - LANES
    while at > BOARD:
        count += count_equal(row, at, colour, 0)
        at -= LANES
    return count + count_equal(row, at, colour, BOARD - at)


@inlined
def copy_row(source: Row, target: Row) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@inlined
def forget_recent(row: Row) -> None:
    for slot in range(RECENT, PLAYER):
        row[slot] = NOBODY


@inlined
def seat_after(rules: Any, seat: int, steps: int) -> int:
    """`(seat + steps) % players` for `0 <= steps <= players`, without the slow division."""
    later = seat + steps
    return later - rules.players if later >= rules.players else later


@inlined
def colour_of(rules: Any, row: Row, player: int) -> int:
    return 1 + seat_after(rules, player, rules.players - row[FIRST_OWNER])


@inlined
def owner_of(rules: Any, row: Row, colour: int) -> int:
    return seat_after(rules, row[FIRST_OWNER], colour - 1)


@inlined
def lead(rules: Any, by_colour: Array, colour: int) -> float:
    """A colour's standing less the best of the others'."""
    best_other = -math.inf
    for other in range(1, rules.players + 1):
        if other != colour:
            best_other = max(best_other, by_colour[other])
    return float(by_colour[colour] - best_other)
