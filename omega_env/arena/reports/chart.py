"""Estimates and their intervals as an SVG chart.

A chart has no `viewBox`, and gives each x as a percentage. So it takes the width of any screen,
and its text keeps its size.
"""

import math
from collections.abc import Callable, Mapping
from xml.etree.ElementTree import Element

from omega_env.arena.figures import Estimate
from omega_env.arena.reports.markup import tag
from omega_env.arena.reports.wording import printable

__all__ = ["interval_chart", "round_ticks"]

_ROW = 50
_NAME_Y, _BAR_Y = 19, 36  # within a row
_AXIS = 28
_LONGEST_LABEL = 30
_MOST_STEPS = 5  # between ticks; more would crowd a phone


def interval_chart(
    estimates: Mapping[str, Estimate], label: str, written: Callable[[float], str]
) -> Element:
    """One row for each estimate: its name, a dot for its value, and a bar for its interval.

    Args:
        estimates: By name, from top to bottom.
        label: What the chart shows, for screen readers.
        written: Gives a value's text, as `"{:.0%}".format` does.
    """
    ticks = round_ticks(
        min(estimate.low for estimate in estimates.values()),
        max(estimate.high for estimate in estimates.values()),
    )
    bottom = _ROW * len(estimates)

    def x(value: float) -> str:
        return f"{(value - ticks[0]) / (ticks[-1] - ticks[0]):.2%}"

    chart = tag("svg", height=bottom + _AXIS, role="img", aria_label=label, class_="chart")
    for tick in ticks:
        kind = "grid" if tick else "zero"
        chart.append(tag("line", x1=x(tick), x2=x(tick), y1=0, y2=bottom, class_=kind))
        chart.append(tag("text", written(tick), x=x(tick), y=bottom + _AXIS / 2, class_="tick"))
    for row, (name, (value, low, high)) in enumerate(estimates.items()):
        y = _ROW * row + _BAR_Y
        shown, figure = _shortened(printable(name)), tag("tspan", written(value), class_="value")
        chart.append(
            tag(
                "g",
                tag("title", f"{printable(name)}: {written(low)} to {written(high)}"),
                tag("text", shown, " ", figure, x=6, y=_ROW * row + _NAME_Y, class_="name"),
                tag("line", x1=x(low), x2=x(high), y1=y, y2=y, class_="interval"),
                tag("circle", cx=x(value), cy=y, r=5.5),
            )
        )
    return chart


def round_ticks(low: float, high: float) -> list[float]:
    """Between two and seven evenly spaced round numbers that enclose `low` and `high`."""
    least_step = (high - low) / _MOST_STEPS or 1
    unit = 10.0 ** math.floor(math.log10(least_step))
    step = next(digit * unit for digit in (1, 2, 5, 10) if digit * unit >= least_step)
    first = math.floor(low / step)
    return [count * step for count in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _shortened(name: str) -> str:
    """Paths differ at their ends, so the start goes."""
    return name if len(name) <= _LONGEST_LABEL else "…" + name[1 - _LONGEST_LABEL :]
