"""One description of a result, from which both the terminal's text and an HTML page are made."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from xml.etree.ElementTree import Element

from rich.console import Console

from omega_env.arena.reports import markup, terminal
from omega_env.arena.reports.wording import Sheet, printable

__all__ = ["Report", "Section"]


@dataclass(frozen=True)
class Section:
    """A part of a report. A terminal shows it only if it has a table.

    Attributes:
        title: Its heading.
        note: How to read it.
        sheet: Its table, whose cells are shown as they are.
        pictures: What the page shows above the table.
        table_kind: The table's CSS class, as for `markup.table`.
    """

    title: str
    note: str = ""
    sheet: Sheet | None = None
    pictures: Sequence[Element] = ()
    table_kind: str = "plain"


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
    sections: Sequence[Section]
    warnings: Sequence[str] = ()

    def to_html(self) -> str:
        """One page that needs no other file and no script."""
        title = printable(self.title)
        body = [markup.tag("h1", title), markup.note(printable(self.method))]
        body += [markup.warning(printable(text)) for text in self.warnings]
        body.append(markup.finding(printable(self.finding)))
        for section in self.sections:
            body += [markup.tag("h2", printable(section.title))]
            body += [markup.note(printable(section.note)), *section.pictures]
            if section.sheet:
                body.append(markup.table(section.sheet, section.table_kind))
        style = resources.files(__package__).joinpath("report.css").read_text("utf-8")
        return markup.document(title, *body, style=style)

    def print(self, console: Console | None = None) -> None:
        """Show the words and tables on a `rich` console, by default the standard output."""
        console = console or Console()
        terminal.say(console, printable(self.title), "bold")
        terminal.say(console, printable(self.method))
        for section in self.sections:
            if section.sheet:
                terminal.say(console, f"\n{printable(section.title)}", "bold")
                terminal.show(console, section.sheet)
        console.print()
        for text in self.warnings:
            terminal.say(console, printable(text), "bold red")
        terminal.say(console, printable(self.finding), "bold")
