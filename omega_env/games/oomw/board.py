"""Oomw's boards, and the fives on them."""

import os

import numpy as np

from omega_env.arrays import Ints
from omega_env.core.grid import MAX_SIDE, Grid, Matrix, parse_map
from omega_env.errors import InputError, one_of, whole_number

BEADS = 24  # each player's supply
MAX_SPACES = 2 * BEADS
DEFAULT_SIZE = {"staggered": 9, "grid": 6}
FIVE = ((0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1))


def dimensions(size: int | None, columns: int | None, shape: str) -> tuple[int, int]:
    default = DEFAULT_SIZE[one_of("shape", shape, DEFAULT_SIZE)]
    rows = default if size is None else whole_number("size", size, 1, MAX_SIDE)
    return rows, rows if columns is None else whole_number("columns", columns, 1, MAX_SIDE)


def make_grid(
    rows: int, columns: int, shape: str, board_map: str | os.PathLike[str] | None
) -> Grid:
    if board_map is not None:
        grid = parse_map(board_map)
    else:
        squares = ((row, column) for row in range(rows) for column in range(columns))
        grid = Grid(square for square in squares if shape == "grid" or sum(square) % 2 == 0)
    if len(grid) > MAX_SPACES:
        raise InputError(
            f"this board has {len(grid)} spaces, and the game's {MAX_SPACES} beads "
            f"could never fill more than {MAX_SPACES}"
        )
    if not len(fives(grid)):
        raise InputError(
            "no five fits on this board: one needs a space with four diagonal neighbours"
        )
    return grid


def fives(grid: Grid) -> Ints:
    """The spaces of each five, its centre first."""
    spaces = grid.neighbours(FIVE)
    return spaces[np.all(spaces < len(grid), axis=1)]


def turns_and_flips() -> list[Matrix]:
    """The eight symmetries of a square grid, the identity first."""
    signs = [(down, right) for down in (1, -1) for right in (1, -1)]
    return [((y, 0), (0, x)) for y, x in signs] + [((0, y), (x, 0)) for y, x in signs]
