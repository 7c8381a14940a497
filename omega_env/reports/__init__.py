"""A result as a `Report` of words, tables and charts, shown as a page or in a terminal.

A chart has no `viewBox`, and gives each x as a percentage. So it takes the width of any screen,
and its text keeps its size.
"""

import io
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata, resources
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, tostring

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from omega_env._utils.text import printable, tag, without_own_folders
from omega_env.core.game import Game

Interval = tuple[float, float, float]  # a value, and its low and high ends
Curve = Sequence[tuple[float, Interval]]  # from left to right: each an x, and the y there

_ROW = 50  # pixels, as are the next three
_NAME_Y, _BAR_Y = 19, 36  # within a row
_AXIS = 28
_PLOT, _WHOLE_PLOT = 220, 270  # without and with the axis below it
_LONGEST_LABEL = 30
_MOST_STEPS = 5  # between ticks; more would crowd a phone
_COLOURS = 6  # as many as report.css has; the dashes tell further lines apart
_MOST_DOTS = 16
_UNBOUNDED = 10_000  # columns
_STRONGEST_TINT = 45  # percent; more would drown the text


def describe_game(game: Game) -> str:
    """As `Omega (size 5, hexagon, players 2)`."""
    parts = []
    for option, value in game.options.items():
        if option == "board_map":
            parts.append(f"a drawn board of {game.cells} cells")
        elif isinstance(value, str):
            parts.append(value)
        elif value is not False:
            parts.append(option.replace("_", " ") + ("" if value is True else f" {value}"))
    return f"{game.title} ({', '.join(parts)})"


class HeatCell(NamedTuple):
    """A terminal shows only its text. `lead` runs from -1, far behind, to 1, far ahead."""

    text: str
    detail: str
    tooltip: str
    lead: float

    def __str__(self) -> str:
        return self.text

    def to_element(self) -> Element:
        colour = "var(--ahead)" if self.lead > 0 else "var(--behind)"
        tint = f"color-mix(in srgb, {colour} {abs(self.lead) * _STRONGEST_TINT:.0f}%, transparent)"
        content = (self.text, tag("small", self.detail))
        return tag("td", *content, class_="figure", title=self.tooltip, style=f"background: {tint}")


@dataclass(frozen=True)
class ReportTable:
    """Rows of text, which is never read as markup.

    In a `named` table, the first column holds names that may be long, and on a phone each gets a
    line of its own. A `cross` table keeps its first column in view.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | HeatCell]]
    text_columns: int = 1  # the later ones hold figures
    kind: Literal["plain", "named", "cross"] = "plain"
    narrow: "ReportTable | None" = None  # what a terminal shows if this one does not fit

    def to_element(self) -> Element:
        """In a box that scrolls sideways if it cannot be fitted."""
        head = tag("thead", self._html_row("th", self.header))
        body = tag("tbody", *(self._html_row("td", row) for row in self.rows))
        style = f"--later-columns: {len(self.header) - 1}"
        table = tag("table", head, body, class_=self.kind, style=style)
        return tag("div", table, class_="scrolling")

    def print(self, console: Console) -> None:
        table = rich.table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
        )
        for column, title in enumerate(self.header):
            if column < self.text_columns:
                table.add_column(Text(title), overflow="fold")
            else:
                table.add_column(Text(title), justify="right", no_wrap=True)
        for row in self.rows:
            table.add_row(*(Text(printable(str(cell))) for cell in row))

        width = console.measure(table, options=console.options.update_width(_UNBOUNDED)).maximum
        if not console.is_terminal:  # a file has no width to squeeze a table into
            console.width = width
        if self.narrow and width > console.width:
            self.narrow.print(console)
        else:
            console.print(table)

    def _html_row(self, name: str, cells: Sequence[str | HeatCell]) -> Element:
        row = tag("tr")
        for column, cell in enumerate(cells):
            kind = "text" if column < self.text_columns else "figure"
            row.append(tag(name, cell, class_=kind) if isinstance(cell, str) else cell.to_element())
        return row


@dataclass(frozen=True)
class ReportSection:
    """A terminal shows the title, table and lines of those sections that have a table."""

    title: str
    note: str = ""
    table: ReportTable | None = None
    pictures: Sequence[Element] = ()
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    """A result in words, tables and pictures. Its `finding` opens a page, and closes the text."""

    title: str
    method: str
    finding: str
    sections: Sequence[ReportSection]
    warnings: Sequence[str] = ()

    def to_html(self) -> str:
        """One page that needs no other file and no script."""
        body = [tag("h1", self.title), *_paragraphs("note", self.method)]
        body += _paragraphs("finding", self.finding) + _paragraphs("warning", *self.warnings)
        for section in self.sections:
            body += [tag("h2", section.title), *_paragraphs("note", section.note)]
            body += section.pictures
            if section.table:
                body.append(section.table.to_element())
            body += _paragraphs("line", *section.lines)
        version = metadata.version("omega-env")
        body.append(tag("footer", f"Made by omega-env {version}.", class_="note"))
        style = tag("style")
        style.text = resources.files(__package__).joinpath("report.css").read_text("utf-8")
        viewport = tag("meta", name="viewport", content="width=device-width, initial-scale=1")
        head = tag("head", tag("meta", charset="utf-8"), viewport, tag("title", self.title), style)
        page = tag("html", head, tag("body", *body), lang="en")
        html = tostring(page, encoding="unicode", method="html")
        return f"<!doctype html>\n{without_own_folders(html)}\n"

    def to_text(self) -> str:
        """What `print` shows, without colour."""
        text = io.StringIO()
        self.print(Console(file=text, force_terminal=False, force_jupyter=False))
        return text.getvalue()

    def print(self, console: Console | None = None) -> None:
        """Show the words and tables on a `rich` console, by default the standard output."""
        console = console or Console()
        _say(console, "bold", self.title)
        _say(console, "", self.method)
        for section in self.sections:
            if section.table:
                console.print()
                _say(console, "bold", section.title)
                section.table.print(console)
                if section.lines:
                    console.print()
                    _say(console, "", *section.lines)
        if self.warnings or self.finding:
            console.print()
        _say(console, "bold red", *self.warnings)
        _say(console, "bold", self.finding)


def _paragraphs(kind: str, *texts: str) -> list[Element]:
    return [tag("p", text, class_=kind) for text in texts if text]


def _say(console: Console, style: str, *lines: str) -> None:
    for line in filter(None, lines):
        console.print(Text(printable(line), style), soft_wrap=True)


class Axis(NamedTuple):
    title: str
    written: Callable[[float], str]
    includes: tuple[float, ...] = ()  # values that it must span


def interval_chart(
    estimates: Mapping[str, Interval], aria_label: str, written: Callable[[float], str]
) -> Element:
    """A row for each estimate, with a bar that is dotted where it has no end."""
    figures = [figure for estimate in estimates.values() for figure in estimate]
    finite = list(filter(math.isfinite, figures))
    room = (max(finite) - min(finite)) / 10 if finite != figures else 0  # for the dotted bars
    ticks = _ticks([min(finite) - room, max(finite) + room])
    bottom = _ROW * len(estimates)

    def x(value: float) -> str:
        return f"{min(max((value - ticks[0]) / (ticks[-1] - ticks[0]), 0), 1):.2%}"

    chart = tag("svg", height=bottom + _AXIS, role="img", aria_label=aria_label, class_="chart")
    for tick in ticks:
        kind = "grid" if tick else "zero"
        chart.append(tag("line", x1=x(tick), x2=x(tick), y1=0, y2=bottom, class_=kind))
        chart.append(tag("text", written(tick), x=x(tick), y=bottom + _AXIS / 2, class_="tick"))
    for row, (name, (value, low, high)) in enumerate(estimates.items()):
        y = _ROW * row + _BAR_Y
        shown, figure = without_own_folders(name), tag("tspan", written(value), class_="value")
        if len(shown) > _LONGEST_LABEL:  # paths differ at their ends
            shown = "…" + shown[1 - _LONGEST_LABEL :]
        group = tag("g", tag("title", f"{name}: {written(low)} to {written(high)}"))
        group.append(tag("text", shown, " ", figure, x=6, y=_ROW * row + _NAME_Y, class_="name"))
        for end in low, high:
            kind = "open" if math.isinf(end) else "bar"
            group.append(tag("line", x1=x(value), x2=x(end), y1=y, y2=y, class_=kind))
        group.append(tag("circle", cx=x(value), cy=y, r=5.5))
        chart.append(group)
    return chart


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
    chart = tag("svg", height=_WHOLE_PLOT, role="img", aria_label=label, class_="chart curves")
    for y in y_ticks:
        chart.append(tag("line", x1=0, x2="100%", y1=y_of(y), y2=y_of(y), class_="grid"))
        chart.append(tag("text", up.written(y), x=-8, y=y_of(y), class_="tick left"))
    for x in x_ticks:
        chart.append(tag("text", across.written(x), x=f"{x_of(x)}%", y=_PLOT + 16, class_="tick"))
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
    for x, y in marks:
        chart.append(tag("circle", cx=f"{x_of(x)}%", cy=y_of(y), r=5, class_="mark"))
    return tag("figure", legend, chart)


def _ticks(values: Sequence[float]) -> list[float]:
    """Between two and seven evenly spaced round numbers that enclose the values."""
    low, high = min(values), max(values)
    least_step = (high - low) / _MOST_STEPS or 1
    unit = 10.0 ** math.floor(math.log10(least_step))
    step = next(digit * unit for digit in (1, 2, 5, 10) if digit * unit >= least_step)
    first = math.floor(low / step)
    return [count * step for count in range(first, max(math.ceil(high / step), first + 1) + 1)]
