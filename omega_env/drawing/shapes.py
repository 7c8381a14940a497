"""The few shapes that a picture is made of. Lengths are pixels, and colours are `#rrggbb`."""

from typing import Literal, NamedTuple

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


class Line(NamedTuple):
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


Shape = Disc | Box | Polygon | Line | Text


class Drawing(NamedTuple):
    width: int
    height: int
    background: str
    shapes: tuple[Shape, ...]  # from the back to the front
