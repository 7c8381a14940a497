"""Lines, with bands where they have intervals, as an SVG chart that fits any width."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from omega_env.arena.figures import Estimate
from omega_env.arena.reports.chart import round_ticks
from omega_env.arena.reports.markup import tag
from omega_env.arena.reports.wording import printable

__all__ = ["Axis", "Curve", "curve_chart", "short_number"]

#: Points from left to right: each an x, and the y there with its interval.
Curve = Sequence[tuple[float, Estimate]]

_PLOT = 220  # pixels high
_BELOW = 50
_COLOURS = 6  # as many as report.css has; the dashes tell further lines apart
_MOST_DOTS = 16


class Axis(NamedTuple):
    """What an axis shows, how its numbers are written, and the span that it must include."""

    title: str
    written: Callable[[float], str]
    includes: tuple[float, ...] = ()


def short_number(number: float) -> str:
    """As `250k` or `1.5M`."""
    size, suffix = next(((s, x) for s, x in ((1e6, "M"), (1e3, "k")) if number >= s), (1, ""))
    return f"{number / size:.4g}{suffix}"


def curve_chart(
    curves: Mapping[str, Curve], across: Axis, up: Axis, marks: Iterable[tuple[float, float]] = ()
) -> Element:
    """A figure with a line for each curve, a legend, and a ring at each of `marks`."""
    points = [point for curve in curves.values() for point in curve]
    x_ticks = _ticks([*across.includes, *(x for x, _ in points)])
    y_ticks = _ticks([*up.includes, *(end for _, y in points for end in y)])

    def x_of(x: float) -> float:
        return round(100 * (x - x_ticks[0]) / (x_ticks[-1] - x_ticks[0]), 2)

    def y_of(y: float) -> float:
        return round(_PLOT * (y_ticks[-1] - y) / (y_ticks[-1] - y_ticks[0]), 1)

    def path(corners: Iterable[tuple[float, float]]) -> str:
        return " ".join(f"{x_of(x)},{y_of(y)}" for x, y in corners)

    label = f"{up.title}, against {across.title}"
    chart = tag("svg", height=_PLOT + _BELOW, role="img", aria_label=label, class_="chart curves")
    for y in y_ticks:
        chart.append(tag("line", x1=0, x2="100%", y1=y_of(y), y2=y_of(y), class_="grid"))
        chart.append(tag("text", up.written(y), x=-8, y=y_of(y), class_="tick left"))
    for x in x_ticks:
        chart.append(tag("text", across.written(x), x=f"{x_of(x)}%", y=_PLOT + 16, class_="tick"))
    chart.append(tag("text", across.title, x="50%", y=_PLOT + 38, class_="tick"))

    legend = tag("figcaption", tag("span", up.title, class_="title"))
    for number, (name, curve) in enumerate(curves.items()):
        series = f"series-{number % _COLOURS}" + (" dashed" if number >= _COLOURS else "")
        band = [(x, y.low) for x, y in curve] + [(x, y.high) for x, y in reversed(curve)]
        # Only the shapes are stretched to the width, so that text and dots keep their size.
        shapes = tag(
            "svg",
            tag("polygon", points=path(band)),
            tag("polyline", points=path((x, y.value) for x, y in curve)),
            viewBox=f"0 0 100 {_PLOT}",
            preserveAspectRatio="none",
            height=_PLOT,
        )
        dots = [
            tag("circle", cx=f"{x_of(x)}%", cy=y_of(y.value), r=3)
            for x, y in (curve if len(curve) <= _MOST_DOTS else ())
        ]
        chart.append(tag("g", tag("title", printable(name)), shapes, *dots, class_=series))
        legend.append(tag("span", printable(name), class_=f"key {series}"))
    for x, y in marks:
        chart.append(tag("circle", cx=f"{x_of(x)}%", cy=y_of(y), r=5, class_="mark"))
    return tag("figure", legend, chart)


def _ticks(values: list[float]) -> list[float]:
    return round_ticks(min(values), max(values))
