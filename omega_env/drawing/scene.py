"""The neutral description of a position, from which text, SVG and pixels are all drawn.

Coordinates grow rightwards and downwards, in units of the distance between touching cells.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Colour:
    name: str
    symbol: str  # one capital letter, for text
    fill: str  # "#rrggbb"


@dataclass(frozen=True)
class Cell:
    x: float
    y: float
    name: str
    colour: int  # 0 if empty, else 1 + an index into `Scene.colours`
    recent: bool  # changed in the latest turn


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str


@dataclass(frozen=True)
class Mark:
    """Cells that score together. The first is joined to each of the others."""

    colour: int
    cells: tuple[int, ...]


@dataclass(frozen=True)
class Score:
    colour: int
    player: int
    text: str  # as "3 × 3 × 2 = 18"; its last words are the total


@dataclass(frozen=True)
class Scene:
    tile: Literal["hexagon", "circle"]  # hexagons have a point at the top
    text_step: tuple[float, float]  # the x and y that two characters and one line stand for
    colours: tuple[Colour, ...]
    cells: tuple[Cell, ...]  # by cell number
    labels: tuple[Label, ...]
    scores: tuple[Score, ...]
    status: str  # who moves and what is due, or the result
    due: int = 0  # the colour of the stone to be placed, if one is
    die: int = 0  # the roll being played, if one is
    marks: tuple[Mark, ...] = ()
    remark: str = ""  # what the last step calls for saying aloud
