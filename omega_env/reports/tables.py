"""A table, for a page and for a terminal."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from omega_env.escaping import printable, tag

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
        header: The columns' titles.
        rows: The cells.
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
