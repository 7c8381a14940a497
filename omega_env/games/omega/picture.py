"""Where Omega's cells and coordinates are drawn, and in which colours."""

import math

from omega_env.core.grid import ROW_LETTERS, Grid
from omega_env.drawing.scene import Colour, Label

# The red and the blue are Okabe and Ito's, which colour-blind people can tell apart.
COLOURS = (
    Colour("white", "W", "#fafafa"),
    Colour("black", "B", "#1d1f23"),
    Colour("red", "R", "#d55e00"),
    Colour("blue", "U", "#56b4e9"),
)
ROW_HEIGHT = math.sqrt(3) / 2


def place(row: int, column: int) -> tuple[float, float]:
    return column - row / 2, row * ROW_HEIGHT


def labels(grid: Grid) -> tuple[Label, ...]:
    """A letter left of each row, and a number above the end of each slanting column."""
    first_column = dict(reversed(grid.cells))
    first_row = {column: row for row, column in reversed(grid.cells)}
    letters = {(row, column - 1): ROW_LETTERS[row] for row, column in first_column.items()}
    numbers = {}
    for column, row in first_row.items():
        above = row - 1
        while (above, column) in letters:
            above -= 1
        numbers[above, column] = str(column + 1)
    return tuple(Label(*place(*square), text) for square, text in (letters | numbers).items())


def product_text(sizes: list[int]) -> str:
    factors = [size for size in sizes if size > 1]
    total = f"{math.prod(factors):,}"
    return f"{' × '.join(map(str, factors))} = {total}" if len(factors) > 1 else total
