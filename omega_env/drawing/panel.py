"""The shapes around the board: what is due above it, and the scores below."""

from collections.abc import Iterator

from omega_env.drawing.board import stone
from omega_env.drawing.lettering import LINE_SPACING, fit, text_width
from omega_env.drawing.palette import ACCENT, INK, MUTED, TILE, WHITE
from omega_env.drawing.scene import Scene
from omega_env.drawing.shapes import Box, Disc, Line, Shape, Text

HEADER_HEIGHT = 56
MARGIN = 20

_ICON = 28
_NAME_COLUMNS = 150
_PIP_PAIRS = {2: (1, -1), 4: (1, 1), 6: (1, 0)}  # the lowest face with each opposite pair
_MANY_CELLS = 100  # from here on, products tend to need a second line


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
        yield Line((MARGIN, rule + 0.5), (right, rule + 0.5), 1, TILE)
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
