"""The neutral description of a position, from which text, SVG and pixels are all drawn.

Coordinates grow rightwards and downwards, in units of the distance between touching cells.
Colours are numbered from 1, in the order of `Scene.colours`.
"""

from dataclasses import dataclass
from typing import Literal

__all__ = ["Cell", "Colour", "Label", "Mark", "Scene", "Score"]


@dataclass(frozen=True)
class Colour:
    """One colour of stone, as `Colour("white", "W", "#fafafa")`. Text shows the `symbol`."""

    name: str
    symbol: str
    fill: str


@dataclass(frozen=True)
class Cell:
    """One cell, centred on `x` and `y`. `Game.scene_cells` makes these from a row.

    Its `colour` is 0 if it is empty, and it is `recent` if it changed in the latest turn.
    """

    x: float
    y: float
    name: str
    colour: int
    recent: bool


@dataclass(frozen=True)
class Label:
    """A row's letter or a column's number beside the board, centred on `x` and `y`."""

    x: float
    y: float
    text: str


@dataclass(frozen=True)
class Mark:
    """Cells, by number, that score together. A line joins the first to each of the others."""

    colour: int
    cells: tuple[int, ...]


@dataclass(frozen=True)
class Score:
    """The score of a `colour`, which `player` owns.

    `text` is as "3 × 3 × 2 = 18". What follows its last "= " or ", " is the total.
    """

    colour: int
    player: int
    text: str


@dataclass(frozen=True)
class Scene:
    """All that a picture of a position shows, as `Position.scene()` returns it.

    Attributes:
        tile: The shape of a cell. Hexagons have a point at the top.
        text_step: The x that two characters of text stand for, and the y that one line does.
        colours: Those in play.
        cells: By cell number.
        scores: One for each player.
        status: Who moves and what is due, or the result.
        due: The colour of the stone to be placed, or 0.
        die: The roll being played, or 0.
        remark: What the last step calls for saying aloud.
    """

    tile: Literal["hexagon", "circle"]
    text_step: tuple[float, float]
    colours: tuple[Colour, ...]
    cells: tuple[Cell, ...]
    labels: tuple[Label, ...]
    scores: tuple[Score, ...]
    status: str
    due: int = 0
    die: int = 0
    marks: tuple[Mark, ...] = ()
    remark: str = ""
