"""A `Report` of words, tables and charts, by which a result shows itself and becomes a table."""

import functools
import io
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata, resources
from typing import TYPE_CHECKING, Literal, NamedTuple
from xml.etree.ElementTree import Element

from omega_env._utils.errors import InputError, import_extra, one_of
from omega_env._utils.text import (
    counted,
    html_text,
    notebook_html,
    printable,
    shortened,
    style_sheet,
    tag,
)
from omega_env.core.game import Game
from omega_env.reports.charts import CurveChart

if TYPE_CHECKING:  # they are slow to import, and workers show nothing
    from matplotlib.axes import Axes
    from pandas import DataFrame
    from rich.console import Console

_STYLE = resources.files(__package__) / "report.css"
_CELLS_IN_NOTEBOOK = 5000  # of one table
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
        content = (self.text, tag("br"), tag("small", self.detail))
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

    def print(self, console: "Console") -> None:
        from rich import box
        from rich.table import Table
        from rich.text import Text

        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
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
    """A result in words, tables and pictures. Its `finding` opens a page, and closes the text.

    `rows` are its figures as a tidy table of plain values, and `charts` are its curves.
    """

    title: str
    method: str
    finding: str
    sections: Sequence[ReportSection]
    warnings: Sequence[str] = ()
    rows: Sequence[Mapping[str, object]] = ()
    charts: Sequence[CurveChart] = ()

    @property
    def summary(self) -> str:
        """The finding in one short line, which does not hide that there are warnings."""
        line = shortened(printable(self.finding))
        return f"{line} [{counted(len(self.warnings), 'warning')}]" if self.warnings else line

    def curve_rows(self) -> list[dict[str, object]]:
        """A row for each point of each curve."""
        return [row for chart in self._some_charts() for row in chart.rows()]

    def chart(self, x: str | None = None) -> CurveChart:
        """The first of `charts`, or the first whose x axis is `x`."""
        by_axis = {chart.across.name: chart for chart in reversed(self._some_charts())}
        return self.charts[0] if x is None else by_axis[one_of("x axis", x, sorted(by_axis))]

    def _some_charts(self) -> Sequence[CurveChart]:
        if not self.charts:
            raise InputError(f"{self.title} has no curve, which takes evaluations made in training")
        return self.charts

    def to_html(self) -> str:
        """One page that needs no other file and no script."""
        footer = tag("footer", f"Made by omega-env {metadata.version('omega-env')}.", class_="note")
        body = tag("body", *self._content(math.inf), footer, class_="omega-report page")
        viewport = tag("meta", name="viewport", content="width=device-width, initial-scale=1")
        head = tag("head", tag("meta", charset="utf-8"), viewport, tag("title", self.title))
        head.append(style_sheet(_STYLE.read_text("utf-8")))
        return f"<!doctype html>\n{html_text(tag('html', head, body, lang='en'))}\n"

    def _repr_html_(self) -> str:
        content = self._content(_CELLS_IN_NOTEBOOK)
        return notebook_html("omega-report notebook", _STYLE.read_text("utf-8"), *content)

    def __repr__(self) -> str:
        return f"<Report: {self.summary}>"

    def _content(self, most_cells: float) -> list[Element]:
        body = [tag("h1", self.title), *_paragraphs("note", self.method)]
        body += _paragraphs("finding", self.finding) + _paragraphs("warning", *self.warnings)
        for section in self.sections:
            body += [tag("h2", section.title)] if section.title else []
            body += _paragraphs("note", section.note)
            if section.pictures:  # a notebook that strips styles would leave only their labels
                body.append(tag("div", *section.pictures, class_="pictures", hidden="hidden"))
            if (table := section.table) and len(table.rows) * len(table.header) > most_cells:
                body += _paragraphs("note", "This table is too large here; the page has it.")
            elif table:
                body.append(table.to_element())
            body += _paragraphs("line", *section.lines)
        return body

    def to_text(self) -> str:
        """What `print` shows, without colour."""
        from rich.console import Console

        text = io.StringIO()
        self.print(Console(file=text, force_terminal=False, force_jupyter=False))
        return text.getvalue()

    def print(self, console: "Console | None" = None) -> None:
        """Show the words and tables on a `rich` console, by default the standard output."""
        from rich.console import Console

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


def _say(console: "Console", style: str, *lines: str) -> None:
    from rich.text import Text

    for line in filter(None, lines):
        console.print(Text(printable(line), style), soft_wrap=True)


@functools.singledispatch
def report_of(result: object) -> Report:
    """Each kind of result registers the function that makes its report."""
    raise NotImplementedError(f"no report is registered for {type(result).__name__}")


class Reported:
    """A result with a short `repr`, which shows its report in a notebook."""

    def report(self) -> Report:
        """Its words, tables and charts, to `print()` or to save with `to_html()`."""
        return report_of(self)

    def to_frame(self) -> "DataFrame":
        """Its figures as a tidy pandas table."""
        return _frame(self.report().rows)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.report().summary}>"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()


class Plotted(Reported):
    """A result that also has curves."""

    def to_frame(self, curves: bool = False) -> "DataFrame":
        """Its figures as a tidy pandas table, or else a row for each point of its `curves`."""
        report = self.report()
        return _frame(report.curve_rows() if curves else report.rows)

    def plot(self, ax: "Axes | None" = None, x: str | None = None) -> "Axes":
        """Draw its curves with their 95% bands on `ax`, or on a new figure, and return the axes.

        For a curve of training, `x` is "steps" or "seconds".
        """
        chart = self.report().chart(x)
        if ax is None:
            pyplot = import_extra("matplotlib.pyplot", "notebook")
            ax = pyplot.figure(layout="constrained").add_subplot()
        return chart.plot(ax)


def _frame(rows: Sequence[Mapping[str, object]]) -> "DataFrame":
    return import_extra("pandas", "notebook").DataFrame(rows)
