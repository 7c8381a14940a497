"""The shapes of the board: tiles, coordinates, stones and marks."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

from omega_env.drawing.palette import ACCENT, INK, MUTED, TILE, contrasting
from omega_env.drawing.scene import Cell, Scene
from omega_env.drawing.shapes import Disc, Line, Point, Polygon, Shape, Text

# In units of the distance between touching cells.
_HEXAGON_RADIUS = 0.545
_CIRCLE_RADIUS = 0.46
_STONE_RADIUS = 0.38
_RECENT_RADIUS = 0.47
_MARGIN = 0.6
_POINTER_REACH = (0.28, 0.44)

_CORNERS = [(math.sin(turn * math.pi / 3), math.cos(turn * math.pi / 3)) for turn in range(6)]


class Bounds(NamedTuple):
    """The part of the scene's plane that the board and its coordinates take up."""

    left: float
    top: float
    width: float
    height: float

    @classmethod
    def of(cls, scene: Scene) -> Self:
        cell_xs = [cell.x for cell in scene.cells]
        xs = cell_xs + [label.x for label in scene.labels]
        ys = [cell.y for cell in scene.cells] + [label.y for label in scene.labels]
        # The cells are centred, though coordinates stand on one side only.
        middle = (min(cell_xs) + max(cell_xs)) / 2
        half_width = max(abs(x - middle) for x in xs) + _MARGIN
        top = min(ys) - _MARGIN
        return cls(middle - half_width, top, 2 * half_width, max(ys) + _MARGIN - top)


class Placement(NamedTuple):
    """Where the scene's origin lies in the picture, and the pixels in one of its units."""

    x: float
    y: float
    unit: float

    def at(self, x: float, y: float) -> Point:
        return self.x + x * self.unit, self.y + y * self.unit


def pointers(scene: Scene) -> Iterator[tuple[Point, Point]]:
    """A short stroke from each coordinate whose line of cells runs on a slant, along that line."""
    for label in scene.labels:
        named = (cell for cell in scene.cells if label.text in (cell.name[:1], cell.name[1:]))
        offsets = [(cell.x - label.x, cell.y - label.y) for cell in named]
        if offsets and all(offsets[0]):
            x, y = (part / math.hypot(*offsets[0]) for part in offsets[0])
            start, end = ((label.x + x * reach, label.y + y * reach) for reach in _POINTER_REACH)
            yield start, end


def stone(x: float, y: float, radius: float, fill: str) -> Iterator[Shape]:
    yield Disc(x, y, radius, INK)
    yield Disc(x, y, radius - 1, fill)


def board_shapes(scene: Scene, place: Placement) -> Iterator[Shape]:
    for label in scene.labels:
        size = max(12, 0.32 * place.unit)
        yield Text(*place.at(label.x, label.y), label.text, size, MUTED, "middle")
    for start, end in pointers(scene):
        yield Line(place.at(*start), place.at(*end), 1, MUTED)
    for cell in scene.cells:
        yield _tile(scene, cell, place)
    for cell in scene.cells:
        yield from _content(scene, cell, place)
    yield from _marks(scene, place)


def _marks(scene: Scene, place: Placement) -> Iterator[Shape]:
    """Bars of the stones' own colour join them, and a thin line runs along each bar."""
    bars: list[Shape] = []
    lines: list[Shape] = []
    for mark in scene.marks:
        fill = scene.colours[mark.colour - 1].fill
        hub, *others = (place.at(scene.cells[cell].x, scene.cells[cell].y) for cell in mark.cells)
        bars += [Line(hub, other, 0.22 * place.unit, fill) for other in others]
        lines += [Line(hub, other, 0.04 * place.unit, contrasting(fill)) for other in others]
        lines.append(Disc(*hub, 0.14 * place.unit, contrasting(fill)))
    yield from bars + lines


def _tile(scene: Scene, cell: Cell, place: Placement) -> Shape:
    if scene.tile == "circle":
        return Disc(*place.at(cell.x, cell.y), _CIRCLE_RADIUS * place.unit, TILE)
    corners = ((cell.x + x * _HEXAGON_RADIUS, cell.y + y * _HEXAGON_RADIUS) for x, y in _CORNERS)
    return Polygon(tuple(place.at(*corner) for corner in corners), TILE)


def _content(scene: Scene, cell: Cell, place: Placement) -> Iterator[Shape]:
    x, y = place.at(cell.x, cell.y)
    if cell.recent:
        yield Disc(x, y, _RECENT_RADIUS * place.unit, ACCENT)
        yield Disc(x, y, (_STONE_RADIUS + 0.025) * place.unit, TILE)
    if cell.colour:
        yield from stone(x, y, _STONE_RADIUS * place.unit, scene.colours[cell.colour - 1].fill)
    elif cell.recent:  # its stone was just taken away
        arm = 0.14 * place.unit
        for slope in (arm, -arm):
            yield Line((x - arm, y - slope), (x + arm, y + slope), 0.07 * place.unit, ACCENT)
