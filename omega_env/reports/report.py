"""One description of a result, shown as a page or in a terminal."""

import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata, resources
from typing import Literal
from xml.etree.ElementTree import Element, tostring

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from omega_env._utils.text import printable, tag, without_own_folders
from omega_env.core.game import Game

percent = "{:.0%}".format
whole = "{:z.0f}".format
signed = "{:+z.0f}".format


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


def span(low: float, high: float, written: Callable[[float], str] = "{:.1%}".format) -> str:
    """An interval in words. Either end may be infinite."""
    if math.isinf(high):
        return "any" if math.isinf(low) else f"{written(low)} or more"
    return f"{written(high)} or less" if math.isinf(low) else f"{written(low)} to {written(high)}"


def short_number(number: float) -> str:
    """As `4,096`, `250k` or `1.25M`."""
    if number >= 999_500:
        return f"{round(number / 1e6, 2):,g}M"
    return f"{round(number / 1e3, 1):g}k" if number >= 10_000 else f"{number:,g}"


_UNBOUNDED = 10_000  # columns
_STRONGEST_TINT = 45  # percent; more would drown the text


@dataclass(frozen=True)
class TintedCell:
    """A terminal shows only its text. `lead` runs from -1, far behind, to 1, far ahead."""

    text: str
    detail: str
    tooltip: str
    lead: float

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Table:
    """Rows of text, which is never read as markup.

    Attributes:
        text_columns: The columns after these hold figures.
        kind: In a `named` table, the first column holds names that may be long, and on a phone
            each gets a line of its own. A `cross` table keeps its first column in view.
        narrow: What a terminal that is too narrow for this table shows instead.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[str | TintedCell]]
    text_columns: int = 1
    kind: Literal["plain", "named", "cross"] = "plain"
    narrow: "Table | None" = None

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

    def _html_row(self, name: str, cells: Sequence[str | TintedCell]) -> Element:
        row = tag("tr")
        for column, cell in enumerate(cells):
            kind = "text" if column < self.text_columns else "figure"
            row.append(tag(name, cell, class_=kind) if isinstance(cell, str) else _tinted(cell))
        return row


def _tinted(cell: TintedCell) -> Element:
    colour = "var(--ahead)" if cell.lead > 0 else "var(--behind)"
    tint = f"color-mix(in srgb, {colour} {abs(cell.lead) * _STRONGEST_TINT:.0f}%, transparent)"
    content = (cell.text, tag("small", cell.detail))
    return tag("td", *content, class_="figure", title=cell.tooltip, style=f"background: {tint}")


@dataclass(frozen=True)
class ReportSection:
    """A page shows a section's parts in this order: title, note, pictures, table and lines.

    A terminal shows the title, table and lines of those that have a table.
    """

    title: str
    note: str = ""
    table: Table | None = None
    pictures: Sequence[Element] = ()
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Report:
    """A result in words, tables and pictures.

    Attributes:
        title: What was examined.
        method: How, in a sentence or two.
        finding: The sentence to take away. It opens the page, and closes the terminal's text.
        sections: The evidence.
        warnings: What may make the figures mislead.
    """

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
        return _document(self.title, *body)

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


def _document(title: str, *body: Element) -> str:
    style = tag("style")
    style.text = resources.files(__package__).joinpath("report.css").read_text("utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        style,
    )
    footer = tag("footer", f"Made by omega-env {metadata.version('omega-env')}.", class_="note")
    page = tag("html", head, tag("body", *body, footer), lang="en")
    html = tostring(page, encoding="unicode", method="html")
    return f"<!doctype html>\n{without_own_folders(html)}\n"


def _paragraphs(kind: str, *texts: str) -> list[Element]:
    return [tag("p", text, class_=kind) for text in texts if text]


def _say(console: Console, style: str, *lines: str) -> None:
    for line in filter(None, lines):
        console.print(Text(printable(line), style), soft_wrap=True)
