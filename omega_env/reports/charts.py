"""Intervals and curves, as SVG for a page. Curves are also drawn by matplotlib, for a paper.

The SVG has no `viewBox`, and gives each x as a percentage. So it takes the width of any screen,
and its text keeps its size.
"""

import io
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from omega_env._utils.text import plot_text, tag, without_own_folders

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Interval = tuple[float, float, float]  # a value, and its low and high ends
Curve = Sequence[tuple[float, Interval]]  # from left to right: each an x, and the y there

_ROW = 50  # pixels, as are the next three
_NAME_Y, _BAR_Y = 19, 36  # within a row
_AXIS = 28
_PLOT, _WHOLE_PLOT = 220, 270  # without and with the axis below it
_LONGEST_LABEL, _LONGEST_KEY = 30, 50  # characters, beside a bar and in a legend
_MOST_STEPS = 5  # between ticks; more would crowd a phone
_COLOURS = 6  # as many as report.css has; the dashes tell further lines apart
_DASHES = ("-", "--", "-.")
_MOST_DOTS = 16


class Axis(NamedTuple):
    title: str
    written: Callable[[float], str]
    includes: tuple[float, ...] = ()  # values that it must span

    @property
    def name(self) -> str:
        """As `steps`, for "steps of training"."""
        return self.title.partition(" ")[0]


def interval_chart(
    estimates: Mapping[str, Interval], aria_label: str, written: Callable[[float], str]
) -> Element:
    """A row for each estimate, with a bar that is dotted where it has no end."""
    ticks = _ticks(_extent(estimates.values()))
    bottom = _ROW * len(estimates)

    def x(value: float) -> str:
        return f"{_share(value, ticks):.2%}"

    chart = tag("svg", height=bottom + _AXIS, role="img", aria_label=aria_label, class_="chart")
    for tick in ticks:
        kind = "grid" if tick else "zero"
        chart.append(tag("line", x1=x(tick), x2=x(tick), y1=0, y2=bottom, class_=kind))
        chart.append(tag("text", written(tick), x=x(tick), y=bottom + _AXIS / 2, class_="tick"))
    for row, (name, (value, low, high)) in enumerate(estimates.items()):
        y = _ROW * row + _BAR_Y
        shown = _short_name(name, _LONGEST_LABEL)
        figure = tag("tspan", written(value), class_="value")
        group = tag("g", tag("title", f"{name}: {written(low)} to {written(high)}"))
        group.append(tag("text", shown, " ", figure, x=6, y=_ROW * row + _NAME_Y, class_="name"))
        for end in low, high:
            kind = "open" if math.isinf(end) else "bar"
            group.append(tag("line", x1=x(value), x2=x(end), y1=y, y2=y, class_=kind))
        group.append(tag("circle", cx=x(value), cy=y, r=5.5))
        chart.append(group)
    return chart


@dataclass(frozen=True)
class CurveChart:
    """A line with a band for each of `curves`, and on a page a ring at each of `marks`."""

    curves: Mapping[str, Curve]
    across: Axis
    up: Axis
    marks: Sequence[tuple[float, float]] = ()

    def rows(self) -> Iterator[dict[str, object]]:
        for name, curve in self.curves.items():
            labels = {"curve": name, "measure": self.up.title, "axis": self.across.name}
            for x, (value, low, high) in curve:
                low, high = (low, high) if low < high else (math.nan, math.nan)
                yield {**labels, "x": x, "value": value, "low": low, "high": high}

    def _span(self) -> tuple[float, float]:
        ys = [y for curve in self.curves.values() for _, y in curve]
        return _extent([*ys, *((y, y, y) for y in self.up.includes)])

    def plot(self, ax: "Axes") -> "Axes":
        for name, curve in self.curves.items():
            xs, ys = [x for x, _ in curve], np.transpose([y for _, y in curve])
            values, lows, highs = shown = ys.clip(*self._span())
            dashes = _DASHES[len(ax.lines) % len(_DASHES)]  # for a paper printed in grey
            marker = "." if len(curve) <= _MOST_DOTS else ""
            label = plot_text(_short_name(name, _LONGEST_KEY))
            [line] = ax.plot(xs, values, linestyle=dashes, marker=marker, label=label)
            edge = 6 if len(curve) == 1 else 0  # the band of one point has no width of its own
            band = ax.fill_between(xs, lows, highs, color=line.get_color(), alpha=0.18, lw=edge)
            band.sticky_edges.y.extend(shown[np.isinf(ys)])  # so that it runs off the axes
        ax.set(xlabel=plot_text(self.across.title), ylabel=plot_text(self.up.title))
        ax.xaxis.set_major_formatter(lambda x, _: self.across.written(x))
        ax.yaxis.set_major_formatter(lambda y, _: self.up.written(y))
        ax.update_datalim([(x, 0) for x in self.across.includes], updatey=False)
        ax.update_datalim([(0, y) for y in self.up.includes], updatex=False)
        ax.autoscale_view()
        ax.grid(alpha=0.3)
        for text in ax.legend().get_texts():
            text.set_text(text.get_text().removeprefix(" "))
        return ax

    def to_element(self) -> Element:
        curves, across, up = self.curves, self.across, self.up
        x_ticks = _ticks([*across.includes, *(x for curve in curves.values() for x, _ in curve)])
        y_ticks = _ticks(self._span())

        def x_of(x: float) -> float:
            return round(100 * _share(x, x_ticks), 2)

        def y_of(y: float) -> float:
            return round(_PLOT * (1 - _share(y, y_ticks)), 1)

        def path(corners: Iterable[tuple[float, float]]) -> str:
            return " ".join(f"{x_of(x)},{y_of(y)}" for x, y in corners)

        label = f"{up.title}, against {across.title}"
        chart = tag("svg", height=_WHOLE_PLOT, role="img", aria_label=label, class_="chart curves")
        for y in y_ticks:
            chart.append(tag("line", x1=0, x2="100%", y1=y_of(y), y2=y_of(y), class_="grid"))
            chart.append(tag("text", up.written(y), x=-8, y=y_of(y), class_="tick left"))
        for x in x_ticks:
            chart.append(
                tag("text", across.written(x), x=f"{x_of(x)}%", y=_PLOT + 16, class_="tick")
            )
        chart.append(tag("text", across.title, x="50%", y=_PLOT + 38, class_="tick"))

        legend = tag("figcaption", tag("span", up.title, class_="title"))
        for number, (name, curve) in enumerate(curves.items()):
            series = f"series-{number % _COLOURS}" + (" dashed" if number >= _COLOURS else "")
            line, lows, highs = ([(x, y[part]) for x, y in curve] for part in range(3))
            # Only the shapes are stretched to the width, so that text and dots keep their size.
            shapes = tag(
                "svg",
                tag("polygon", points=path(lows + highs[::-1])),
                tag("polyline", points=path(line)),
                viewBox=f"0 0 100 {_PLOT}",
                preserveAspectRatio="none",
                height=_PLOT,
            )
            dots = [
                tag("circle", cx=f"{x_of(x)}%", cy=y_of(y), r=3)
                for x, y in (line if len(curve) <= _MOST_DOTS else ())
            ]
            chart.append(tag("g", tag("title", name), shapes, *dots, class_=series))
            legend.append(tag("span", name, class_=f"key {series}"))
        for x, y in self.marks:
            chart.append(tag("circle", cx=f"{x_of(x)}%", cy=y_of(y), r=5, class_="mark"))
        return tag("figure", legend, chart)


def picture_of(charts: Sequence[CurveChart], kind: str, title: str = "") -> bytes:
    """The contents of a "pdf", "svg" or "png" file, with one chart above the other."""
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 6 if len(charts) > 1 else 4), dpi=150, layout="constrained")
    panels = figure.subplots(len(charts) or 1, sharex=True, squeeze=False)[:, 0]
    for chart, ax in zip(charts, panels, strict=False):
        chart.plot(ax).label_outer()
    panels[0].set_title(plot_text(title))
    picture = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # publishers refuse the usual Type 3 fonts
        figure.savefig(picture, format=kind)
    return picture.getvalue()


def _short_name(name: str, longest: int) -> str:
    shown = without_own_folders(name)
    return shown if len(shown) <= longest else "…" + shown[1 - longest :]  # paths differ at the end


def _extent(intervals: Iterable[Interval]) -> tuple[float, float]:
    """The least and the greatest figure, with room beyond them if an interval has no end."""
    figures = [figure for interval in intervals for figure in interval]
    finite = list(filter(math.isfinite, figures))
    room = (max(finite) - min(finite)) / 10 if finite != figures else 0
    return min(finite) - room, max(finite) + room


def _ticks(values: Sequence[float]) -> list[float]:
    """Between two and seven evenly spaced round numbers that enclose the values."""
    low, high = min(values), max(values)
    least_step = (high - low) / _MOST_STEPS or 1
    unit = 10.0 ** math.floor(math.log10(least_step))
    step = next(digit * unit for digit in (1, 2, 5, 10) if digit * unit >= least_step)
    first = math.floor(low / step)
    return [count * step for count in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _share(value: float, ticks: Sequence[float]) -> float:
    """How far along an axis it lies."""
    return min(max((value - ticks[0]) / (ticks[-1] - ticks[0]), 0), 1)
