"""One description of a result, shown as a page or in a terminal."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata, resources
from xml.etree.ElementTree import Element, tostring

from rich.console import Console
from rich.text import Text

from omega_env.escaping import printable, tag
from omega_env.reports.tables import Table


@dataclass(frozen=True)
class Section:
    """A part of a report. A terminal shows its title, table and lines, if it has a table.

    Attributes:
        title: Its heading.
        note: How to read it.
        table: Its figures.
        pictures: What the page shows above the table.
        lines: Further figures, in sentences under the table.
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
    sections: Sequence[Section]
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
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def _paragraphs(kind: str, *texts: str) -> list[Element]:
    return [tag("p", text, class_=kind) for text in texts if text]


def _say(console: Console, style: str, *lines: str) -> None:
    for line in filter(None, lines):
        console.print(Text(printable(line), style), soft_wrap=True)
