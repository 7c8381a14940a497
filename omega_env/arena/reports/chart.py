"""Ratings and their intervals as an SVG chart."""

import math
from collections.abc import Mapping
from xml.etree.ElementTree import Element

from omega_env.arena.figures import Estimate
from omega_env.arena.reports.markup import tag
from omega_env.arena.reports.wording import printable, rating_span

_WIDTH = 860
_ROW = 34
_AXIS = 28
_RIGHT_MARGIN = 30
_CHARACTER = 8.5  # about the width of one
_LONGEST_LABEL = 30
_MOST_TICKS = 8


def rating_chart(ratings: Mapping[str, Estimate]) -> Element:
    labels = [_shortened(printable(name)) for name in ratings]
    left = 40 + _CHARACTER * max(map(len, labels))
    ticks = _ticks(min(r.low for r in ratings.values()), max(r.high for r in ratings.values()))
    bottom = _ROW * len(ratings)

    def x(rating: float) -> float:
        share = (rating - ticks[0]) / (ticks[-1] - ticks[0])
        return round(left + share * (_WIDTH - _RIGHT_MARGIN - left), 1)

    chart = tag(
        "svg",
        viewBox=f"0 0 {_WIDTH} {bottom + _AXIS}",
        role="img",
        aria_label="Ratings with 95% intervals",
    )
    for tick in ticks:
        kind = "grid" if tick else "zero"
        chart.append(tag("line", x1=x(tick), x2=x(tick), y1=0, y2=bottom, class_=kind))
        chart.append(tag("text", str(tick), x=x(tick), y=bottom + _AXIS / 2, class_="tick"))
    for row, (name, rating) in enumerate(ratings.items()):
        y = _ROW * (row + 0.5)
        chart.append(
            tag(
                "g",
                tag("title", f"{printable(name)}: {rating.value:+z.0f} ({rating_span(rating)})"),
                tag("text", labels[row], x=left - 20, y=y, class_="name"),
                tag("line", x1=x(rating.low), x2=x(rating.high), y1=y, y2=y, class_="interval"),
                tag("circle", cx=x(rating.value), cy=y, r=5.5),
            )
        )
    return chart


def _shortened(name: str) -> str:
    """Paths differ at their ends, so the start goes."""
    return name if len(name) <= _LONGEST_LABEL else "…" + name[1 - _LONGEST_LABEL :]


def _ticks(low: float, high: float) -> range:
    """Round numbers that enclose the span."""
    steps = (digit * 10**power for power in range(1, 9) for digit in (1, 2, 5))
    step = next(step for step in steps if high - low <= step * _MOST_TICKS)
    first = math.floor(low / step)
    return range(first * step, max(math.ceil(high / step), first + 1) * step + 1, step)
