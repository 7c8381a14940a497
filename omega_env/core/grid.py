"""Cells on a rectangular grid: their numbers, names, neighbours and symmetries."""

import operator
import os
import string
import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from omega_env._utils.arrays import Array, Ints
from omega_env._utils.errors import InputError, as_array
from omega_env._utils.files import MAX_TEXT_BYTES, clean_text, read_text
from omega_env._utils.sealed import Sealed
from omega_env.core.row import MAX_SIDE

Square = tuple[int, int]  # row, column
Matrix = tuple[tuple[int, int], tuple[int, int]]

ROW_LETTERS = string.ascii_lowercase
_CELL, _GAP = ".", "#"


class Grid(Sealed):
    """A board's cells, numbered row by row, and named by row letter and column number, as `c4`.

    `squares` gives the row and column of each cell, in any order. They may span 26 of each.

    Attributes:
        cells: The row and column of each cell, counted from the top left. They have `names`.
        shape: That of the smallest rectangle round the cells, which has `squares` in all.
        square_of: Each cell's place in that rectangle, row by row.
    """

    def __init__(self, squares: Iterable[Square]) -> None:
        self.cells = tuple(sorted(_at_origin(_pairs("a grid's cells", squares))))
        if len(set(self.cells)) < len(self.cells):
            raise InputError("a grid cannot have two cells on one square")
        rows, columns = zip(*self.cells, strict=True)
        self.shape = (max(rows) + 1, max(columns) + 1)
        if max(self.shape) > MAX_SIDE:
            raise InputError(
                f"the board spans {self.shape[0]} rows and {self.shape[1]} columns; "
                f"the limit is {MAX_SIDE} of each"
            )
        self.squares = self.shape[0] * self.shape[1]
        self.square_of = np.array([r * self.shape[1] + c for r, c in self.cells], np.int64)
        self.square_of.flags.writeable = False
        self.names = tuple(f"{ROW_LETTERS[row]}{column + 1}" for row, column in self.cells)
        self._number = {square: cell for cell, square in enumerate(self.cells)}

    def __len__(self) -> int:
        return len(self.cells)

    def neighbours(self, offsets: Sequence[Square]) -> Ints:
        """For each cell and offset, the cell there, or `len(self)` where there is none."""
        steps = _pairs("offsets", offsets)
        return np.array(
            [
                [self._number.get((row + down, column + right), len(self)) for down, right in steps]
                for row, column in self.cells
            ]
        )

    def symmetries(self, matrices: Iterable[Matrix]) -> Ints:
        """For each matrix that maps the board onto itself, where it sends each cell."""
        found: list[list[int]] = []
        for matrix in matrices if isinstance(matrices, Iterable) else [matrices]:
            if len(halves := _pairs("a symmetry's rows", matrix)) != 2:
                raise InputError(f"a symmetry is a 2 by 2 matrix, not {matrix!r}")
            (a, b), (c, d) = halves
            moved = _at_origin([(a * y + b * x, c * y + d * x) for y, x in self.cells])
            images = [self._number.get(square, -1) for square in moved]
            if sorted(images) == list(range(len(self))) and images not in found:
                found.append(images)
        return np.array(found)

    def to_map(self) -> str:
        """The board as text: `.` is a cell, and `#` is a gap."""
        height, width = self.shape
        return "\n".join(
            "".join(_CELL if (row, column) in self._number else _GAP for column in range(width))
            for row in range(height)
        )


def _pairs(what: str, pairs: Any) -> list[Square]:
    most = MAX_TEXT_BYTES  # as many as the largest map can draw
    try:
        found = [(operator.index(y), operator.index(x)) for y, x in islice(pairs, most + 1)]
    except (TypeError, ValueError):
        raise InputError(f"{what} must be pairs of whole numbers, not {pairs!r}") from None
    if not 0 < len(found) <= most:
        raise InputError(f"{what} must number from 1 to {most:,}")
    return found


def _at_origin(squares: list[Square]) -> list[Square]:
    top = min(row for row, _ in squares)
    left = min(column for _, column in squares)
    return [(row - top, column - left) for row, column in squares]


def parse_map(board_map: str | os.PathLike[str]) -> Grid:
    """A board from a file or from text: `.` is a cell, `#` is a gap, and spaces mean nothing."""
    if not isinstance(board_map, str | os.PathLike):
        raise InputError(f"board_map must be a map's text or a file's path, not {board_map!r}")
    if isinstance(board_map, str) and len(board_map) > MAX_TEXT_BYTES:
        raise InputError(f"the board map is larger than the limit of {MAX_TEXT_BYTES:,} bytes")
    text = clean_text(board_map) if isinstance(board_map, str) else None
    if text and not text.strip(f"{_CELL}{_GAP},\n"):  # rows in one line, as a command needs
        text = text.replace(",", "\n")
    # A file's name is one line with more in it than marks.
    if text is None or (text.count("\n") < 2 and text.strip(f"{_CELL}{_GAP} \t\n")):
        text = read_text(board_map, "board map")

    lines = [(number, "".join(line.split())) for number, line in enumerate(text.splitlines(), 1)]
    lines = [(number, marks) for number, marks in lines if marks]
    for number, marks in lines:
        if "\ufffd" in marks:
            raise InputError(f"board map, line {number}: it is not UTF-8 text; save it as UTF-8")
        if strange := marks.replace(_CELL, "").replace(_GAP, ""):
            raise InputError(
                f"board map, line {number}: {strange[0]!r} is neither "
                f"a cell ({_CELL!r}) nor a gap ({_GAP!r})"
            )
        if len(marks) != len(lines[0][1]):
            raise InputError(
                f"board map, line {number}: {len(marks)} marks, but line {lines[0][0]} has "
                f"{len(lines[0][1])}; fill rows to one length with {_GAP!r}"
            )
    squares = [
        (row, column)
        for row, (_, marks) in enumerate(lines)
        for column, mark in enumerate(marks)
        if mark == _CELL
    ]
    if not squares:
        raise InputError(f"the board map has no cells; mark each with {_CELL!r}")
    return Grid(squares)


def shape_ending_in(what: str, values: ArrayLike, end: tuple[int | str, ...]) -> tuple[int, ...]:
    """The shape of `values`, whose last axes must be `end`, where a letter is any length."""
    shape = tuple(getattr(values, "shape", None) or as_array(what, values).shape)
    last = shape[-len(end) :]
    if len(last) < len(end) or any(
        isinstance(wanted, int) and wanted != found for wanted, found in zip(end, last, strict=True)
    ):
        raise InputError(
            f"{what} of this game have the shape (..., {', '.join(map(str, end))}), not {shape}"
        )
    return shape


def gather(values: Array, sources: Ints, symmetry: ArrayLike, axis: int) -> Any:
    """`values` with a negative `axis` reordered by the row of `sources` that `symmetry` picks.

    JAX's arrays stay in JAX, where a traced symmetry has no value to check.
    """
    jax = sys.modules.get("jax")
    is_traced = jax is not None and isinstance(symmetry, jax.core.Tracer)
    xp = jax.numpy if jax and (is_traced or isinstance(values, jax.Array)) else np
    picked: Any = symmetry if is_traced else as_array("symmetry", symmetry)
    samples, count = tuple(values.shape[:axis]), len(sources)
    if picked.dtype.kind not in "iu" or not (
        is_traced or np.all((-count <= picked) & (picked < count))
    ):
        raise InputError(f"a symmetry is a whole number from 0 to {count - 1}, not {symmetry!r}")
    order = xp.asarray(sources)[picked]
    if not picked.ndim:
        return xp.take(xp.asarray(values), order, axis=axis)
    if picked.shape != samples[: picked.ndim]:
        raise InputError(
            f"give one symmetry, or one for each sample, of shape {samples}, not {picked.shape}"
        )
    spare = (1,) * (len(samples) - picked.ndim)
    order = order.reshape(*picked.shape, *spare, sources.shape[1], *(1,) * (-axis - 1))
    return xp.take_along_axis(xp.asarray(values), order, axis)
