"""The one layout that SVG and pixels share. Its size depends on the board alone."""

import math

from omega_env.drawing.board import Bounds, Placement, board_shapes
from omega_env.drawing.palette import PAPER
from omega_env.drawing.panel import (
    HEADER_HEIGHT,
    MARGIN,
    header_shapes,
    score_row_height,
    score_shapes,
)
from omega_env.drawing.scene import Scene
from omega_env.drawing.shapes import Drawing

_LEAST_WIDTH = 480
_UNITS = (36.0, 56.0)  # the fewest and the most pixels between cells
_BLOCK = 16  # video encoders want sides that are multiples of this
_GAP = 12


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
