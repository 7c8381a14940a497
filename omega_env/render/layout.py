"""A scene as shapes, in the one layout that SVG and pixels share. Lengths are pixels."""

import functools
import math
from collections.abc import Iterator
from typing import Literal, NamedTuple, Self

from omega_env.render.scene import Cell, Scene

# The colours of everything but the stones, which each game chooses.
PAPER = "#f4f0e6"
TILE = "#d3c9b3"
INK = "#1d1f23"
MUTED = "#6b6557"
ACCENT = "#007a63"
WHITE = "#fafafa"
EVERY_COLOUR = (PAPER, TILE, INK, MUTED, ACCENT, WHITE)

HEADER_HEIGHT = 56
MARGIN = 20
_ICON = 28
_NAME_COLUMNS = 150
_PIP_PAIRS = {2: (1, -1), 4: (1, 1), 6: (1, 0)}  # the lowest face with each opposite pair
_MANY_CELLS = 100  # from here on, products tend to need a second line
_LEAST_WIDTH = 480
_UNITS = (36.0, 56.0)  # the fewest and the most pixels between cells
_BLOCK = 16  # video encoders want sides that are multiples of this
_GAP = 12

# In units of the distance between touching cells.
_HEXAGON_RADIUS = 0.545
_CIRCLE_RADIUS = 0.46
_STONE_RADIUS = 0.38
_RECENT_RADIUS = 0.47
_BORDER = 0.6
_POINTER_REACH = (0.28, 0.44)
_CORNERS = [(math.sin(turn * math.pi / 3), math.cos(turn * math.pi / 3)) for turn in range(6)]

# In ems, and as wide as in the widest of the usual sans-serif fonts, since the viewer of an
# SVG picks the font.
_WIDTHS = dict.fromkeys(" ,.!filjrt", 0.34) | dict.fromkeys("×=mwMW", 0.86)
_USUAL_WIDTH = 0.64
_SHRINK = 0.95
LINE_SPACING = 1.15

Point = tuple[float, float]


class Disc(NamedTuple):
    x: float
    y: float
    radius: float
    fill: str


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    corner: float  # radius
    fill: str


class Polygon(NamedTuple):
    points: tuple[Point, ...]
    fill: str


class Segment(NamedTuple):
    """Its ends are round."""

    start: Point
    end: Point
    width: float
    fill: str


class Text(NamedTuple):
    x: float
    y: float  # the middle of a digit's height
    text: str
    size: float
    fill: str
    anchor: Literal["start", "middle", "end"] = "start"

    @property
    def baseline(self) -> float:
        return self.y + 0.35 * self.size


Shape = Disc | Box | Polygon | Segment | Text


class Drawing(NamedTuple):
    width: int
    height: int
    background: str
    shapes: tuple[Shape, ...]  # from the back to the front


def lay_out(scene: Scene) -> Drawing:
    bounds = Bounds.of(scene)
    filling = (_LEAST_WIDTH - MARGIN) / max(bounds.width, bounds.height)
    unit = min(max(filling, _UNITS[0]), _UNITS[1])
    scores_height = len(scene.scores) * score_row_height(scene) + _GAP // 2
    width = _whole_blocks(max(_LEAST_WIDTH, round(bounds.width * unit) + MARGIN))
    height = _whole_blocks(HEADER_HEIGHT + bounds.height * unit + _GAP + scores_height)
    place = Placement(
        (width - bounds.width * unit) / 2 - bounds.left * unit,
        HEADER_HEIGHT - bounds.top * unit,
        unit,
    )
    shapes = (
        *header_shapes(scene, width),
        *board_shapes(scene, place),
        *score_shapes(scene, width, height - scores_height),
    )
    return Drawing(width, height, PAPER, shapes)


def _whole_blocks(length: float) -> int:
    return math.ceil(length / _BLOCK) * _BLOCK


def channels(colour: str) -> tuple[int, int, int]:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return red, green, blue


def contrasting(colour: str) -> str:
    """A colour that can be read on top of this one."""
    red, green, blue = channels(colour)
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 110 else WHITE


def text_width(text: str, size: float) -> float:
    return size * sum(_WIDTHS.get(character, _USUAL_WIDTH) for character in text)


def fit(text: str, size: float, width: float, height: float) -> tuple[list[str], float]:
    """The lines of `text`, and the largest size up to `size` at which they fit the box."""
    while True:
        lines = _wrap(text, size, width)
        is_narrow = all(text_width(line, size) <= width for line in lines)
        if is_narrow and len(lines) * size * LINE_SPACING <= height:
            return lines, size
        size *= _SHRINK


def _wrap(text: str, size: float, width: float) -> list[str]:
    lines: list[str] = []
    room = 0.0
    for word in text.split():
        needed = text_width(f" {word}", size)
        if needed <= room:
            lines[-1] += f" {word}"
            room -= needed
        else:
            lines.append(word)
            room = width - text_width(word, size)
    return lines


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
        half_width = max(abs(x - middle) for x in xs) + _BORDER
        top = min(ys) - _BORDER
        return cls(middle - half_width, top, 2 * half_width, max(ys) + _BORDER - top)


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
        offset = next(((cell.x - label.x, cell.y - label.y) for cell in named), (0, 0))
        if all(offset):
            x, y = (part / math.hypot(*offset) for part in offset)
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
        yield Segment(place.at(*start), place.at(*end), 1, MUTED)
    for cell in scene.cells:
        yield _tile(scene.tile, cell.x, cell.y, place)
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
        bars += [Segment(hub, other, 0.22 * place.unit, fill) for other in others]
        lines += [Segment(hub, other, 0.04 * place.unit, contrasting(fill)) for other in others]
        lines.append(Disc(*hub, 0.14 * place.unit, contrasting(fill)))
    yield from bars + lines


@functools.lru_cache(maxsize=1024)  # every position of a game has the same tiles
def _tile(kind: str, x: float, y: float, place: Placement) -> Shape:
    if kind == "circle":
        return Disc(*place.at(x, y), _CIRCLE_RADIUS * place.unit, TILE)
    corners = ((x + dx * _HEXAGON_RADIUS, y + dy * _HEXAGON_RADIUS) for dx, dy in _CORNERS)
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
            yield Segment((x - arm, y - slope), (x + arm, y + slope), 0.07 * place.unit, ACCENT)


def score_row_height(scene: Scene) -> int:
    return 42 if len(scene.cells) >= _MANY_CELLS else 32


def header_shapes(scene: Scene, width: int) -> Iterator[Shape]:
    left, right, y = MARGIN, width - MARGIN, HEADER_HEIGHT / 2 + 4
    if scene.die:
        yield from _die(left, y, scene.die)
        left += _ICON + 8
    if scene.due:
        yield from stone(left + _ICON / 2 - 2, y, 12, scene.colours[scene.due - 1].fill)
        left += _ICON + 4
    if scene.remark:
        bubble = round(text_width(scene.remark, 14)) + 12
        yield Box(right - bubble, y - 13, bubble, 26, 13, ACCENT)
        yield Text(right - bubble / 2, y, scene.remark, 14, WHITE, "middle")
        right -= bubble + 8
    yield from _paragraph(Text(left, y, scene.status, 17, INK), right - left, HEADER_HEIGHT - 20)


def score_shapes(scene: Scene, width: int, top: float) -> Iterator[Shape]:
    height, right = score_row_height(scene), width - MARGIN
    for row, score in enumerate(scene.scores):
        colour = scene.colours[score.colour - 1]
        rule = top + row * height
        y = rule + height / 2
        yield Segment((MARGIN, rule + 0.5), (right, rule + 0.5), 1, TILE)
        yield from stone(MARGIN + 9, y, 9, colour.fill)
        yield Text(MARGIN + 26, y, colour.name.capitalize(), 15, INK)
        yield Text(MARGIN + 82, y + 1, f"player_{score.player}", 12, MUTED)
        text = Text(right, y, score.text, 15, INK, "end")
        yield from _paragraph(text, right - MARGIN - _NAME_COLUMNS, height - 3)


def _paragraph(text: Text, width: float, height: float) -> Iterator[Text]:
    lines, size = fit(text.text, text.size, width, height)
    for number, line in enumerate(lines):
        y = text.y + (number - (len(lines) - 1) / 2) * size * LINE_SPACING
        yield text._replace(y=y, text=line, size=size)


def _die(left: float, y: float, face: int) -> Iterator[Shape]:
    yield Box(left, y - _ICON / 2, _ICON, _ICON, 6, INK)
    yield Box(left + 1, y - _ICON / 2 + 1, _ICON - 2, _ICON - 2, 5, WHITE)
    pips = [(0, 0)] * (face % 2)
    for lowest, (across, down) in _PIP_PAIRS.items():
        if face >= lowest:
            pips += [(across, down), (-across, -down)]
    for across, down in pips:
        yield Disc(left + _ICON / 2 + 7 * across, y + 7 * down, 2.6, INK)
