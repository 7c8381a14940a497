"""Where Oomw's spaces and coordinates are drawn, and in which colours."""

import math

from omega_env.core.grid import ROW_LETTERS, Grid
from omega_env.drawing.scene import Colour, Label

COLOURS = (Colour("black", "B", "#1d1f23"), Colour("gold", "G", "#e69f00"))


def spacing(grid: Grid) -> float:
    """The distance between rows: less on a staggered board, where only diagonals touch."""
    is_staggered = len({sum(square) % 2 for square in grid.cells}) == 1
    return math.sqrt(0.5) if is_staggered else 1.0


def labels(grid: Grid) -> tuple[Label, ...]:
    step = spacing(grid)
    rows, columns = grid.shape
    margin = -0.85  # clear of the beads, and a whole line or two characters away in text
    return (
        *(Label(margin, row * step, ROW_LETTERS[row]) for row in range(rows)),
        *(Label(column * step, margin, str(column + 1)) for column in range(columns)),
    )
