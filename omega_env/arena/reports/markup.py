"""The parts of a self-contained HTML report, built as a tree so that all text is escaped."""

from importlib import metadata, resources
from xml.etree.ElementTree import Element, tostring

from omega_env.arena.reports.wording import Sheet

__all__ = ["document", "finding", "note", "table", "tag", "warning"]


def tag(name: str, /, *content: Element | str, **attributes: object) -> Element:
    """One element of HTML or SVG.

    Args:
        name: The tag's name.
        *content: Elements and text, in order. Text is never read as markup.
        **attributes: `class_="a"` gives `class="a"`, and `text_anchor` gives `text-anchor`.
    """
    named = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(name, named)
    for part in content:
        if not isinstance(part, str):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + part
        else:
            element.text = (element.text or "") + part
    return element


def document(title: str, *body: Element, style: str = "") -> str:
    """A whole page that needs no other file and no script, and fits a phone.

    Args:
        title: The name of the browser's tab. The heading is for `body` to give.
        *body: The page's content.
        style: CSS to add to that of `page.css`. Unlike other text, it is not escaped.
    """
    shared_style = resources.files(__package__).joinpath("page.css").read_text("utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", title),
        tag("style", shared_style, style),
    )
    footer = tag("footer", note(f"Made by omega-env {metadata.version('omega-env')}."))
    page = tag("html", head, tag("body", *body, footer), lang="en")
    return f"<!doctype html>\n{tostring(page, encoding='unicode', method='html')}\n"


def finding(text: str) -> Element:
    """The sentence that a reader should take away."""
    return tag("p", text, class_="finding")


def warning(text: str) -> Element:
    """A paragraph on something that may make the figures mislead."""
    return tag("p", text, class_="warning")


def note(text: str) -> Element:
    """A quiet paragraph that says how to read what is beside it."""
    return tag("p", text, class_="note")


def table(sheet: Sheet, kind: str = "plain") -> Element:
    """A table, in a box that scrolls sideways if it cannot be fitted.

    Args:
        sheet: Its header and rows.
        kind: Its CSS class. In a `named` table, the first column holds names that may be long,
            and on a phone each of them gets a line of its own.
    """

    def row(kind: str, cells: list[str]) -> Element:
        classes = ["text"] * sheet.text_columns + ["figure"] * len(cells)
        return tag("tr", *(tag(kind, cell, class_=classes[at]) for at, cell in enumerate(cells)))

    head = tag("thead", row("th", list(sheet.header)))
    body = tag("tbody", *(row("td", list(cells)) for cells in sheet.rows))
    style = f"--later-columns: {len(sheet.header) - 1}"
    return tag("div", tag("table", head, body, class_=kind, style=style), class_="scrolling")
