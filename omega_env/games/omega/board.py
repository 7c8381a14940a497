"""Omega's boards. Each row of the grid lies half a cell to the left of the row above."""

import os

import numpy as np

from omega_env.core.grid import Grid, Matrix, parse_map
from omega_env.errors import InputError, one_of, whole_number

MAX_CELLS = 271
DEFAULT_SIZE, DEFAULT_SHAPE = 5, "hexagon"
LARGEST_SIZE = {"hexagon": 10, "rhombus": 16, "triangle": 22}

NEIGHBOURS = ((0, -1), (-1, -1), (-1, 0), (0, 1), (1, 1), (1, 0))
# The three neighbours with lower numbers, as bits. For each set of them, LINKS steps to the
# one with the highest number, and for none it stays on the cell.
NORTH_WEST, NORTH_EAST, WEST = 1, 2, 4
LINKS = ((0, 0), (-1, -1), *[(-1, 0)] * 2, *[(0, -1)] * 4)


def make_grid(size: int, shape: str, board_map: str | os.PathLike[str] | None) -> Grid:
    if board_map is not None:
        if not (np.array_equal(size, DEFAULT_SIZE) and np.array_equal(shape, DEFAULT_SHAPE)):
            raise InputError("a board_map draws the whole board, so leave out size and shape")
        grid = parse_map(board_map)
        if len(grid) > MAX_CELLS:
            raise InputError(f"the board map has {len(grid)} cells; the limit is {MAX_CELLS}")
        return grid
    largest = LARGEST_SIZE[one_of("shape", shape, LARGEST_SIZE)]
    size = whole_number(f"size of a {shape}", size, 2, largest)
    span = range(2 * size - 1 if shape == "hexagon" else size)
    squares = [(row, column) for row in span for column in span]
    if shape == "triangle":
        return Grid((row, column) for row, column in squares if column <= row)
    return Grid((row, column) for row, column in squares if abs(row - column) < size)


def turns_and_flips() -> list[Matrix]:
    """The twelve symmetries of a hexagonal grid, the identity first."""
    matrices: list[Matrix] = []
    matrix: Matrix = ((1, 0), (0, 1))
    for _ in range(6):
        (a, b), (c, d) = matrix
        matrices += [matrix, ((c, d), (a, b))]
        matrix = ((c, d), (c - a, d - b))  # a sixth of a turn
    return matrices
