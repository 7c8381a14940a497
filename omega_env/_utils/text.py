"""Users' text stays text, in a terminal, a spreadsheet, a page or a drawing. Figures as text."""

import contextlib
import csv
import io
import math
import os
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from xml.etree.ElementTree import Element, tostring

_LONGEST_LINE = 300

percent = "{:.0%}".format
whole = "{:z.0f}".format
signed = "{:+z.0f}".format


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def in_one_line(error: BaseException) -> str:
    """An error of other people's code, short enough to be the cause in one of our messages."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:_LONGEST_LINE]


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else text[: _LONGEST_LINE - 1] + "…"


def without_own_folders(text: str) -> str:
    """For a page that others will see: paths start from the working folder, or else from `~`."""
    for folder, short in (os.getcwd(), ""), (os.path.expanduser("~"), "~/"):
        text = re.sub(r"(?<![\w.-])" + re.escape(folder + os.sep), short, text)
    return text


def spreadsheet_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula; an apostrophe prevents it."""
    text = printable(name)
    is_formula = unicodedata.normalize("NFKC", text).lstrip().startswith(("=", "+", "-", "@"))
    return f"'{text}" if is_formula else text


def plot_text(text: str) -> str:
    """To matplotlib, a pair of `$` holds a formula, and a leading `_` hides a legend's entry."""
    shown = printable(without_own_folders(text)).replace("$", r"\$")
    return f" {shown}" if shown.startswith("_") else shown


def csv_text(rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()) -> str:
    """By default, with the `columns` of the first row."""
    text, columns = io.StringIO(), columns or list(rows[0])
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    for row in (columns, *(map(row.get, columns) for row in rows)):
        writer.writerow(spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in row)
    return text.getvalue()


def tag(name: str, /, *content: Element | str, **attributes: object) -> Element:
    """One element of HTML or SVG. `class_="a"` gives `class="a"`, and `_` in a key gives `-`."""
    element = Element(name)
    for key, value in attributes.items():
        text = f"{round(value, 1):g}" if isinstance(value, float) else str(value)  # a coordinate
        element.set(key.rstrip("_").replace("_", "-"), printable(text))
    for part in content:
        if not isinstance(part, str):
            element.append(part)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + printable(part)
        else:
            element.text = (element.text or "") + printable(part)
    return element


def style_sheet(css: str) -> Element:
    element = Element("style")
    element.text = css
    return element


def html_text(element: Element) -> str:
    return without_own_folders(tostring(element, encoding="unicode", method="html"))


def notebook_html(kind: str, css: str, *content: Element) -> str:
    """A cell's output, of the class `kind`. MathJax would take a name with `$` for a formula."""
    classes = f"{kind} mathjax_ignore tex2jax_ignore"
    return html_text(tag("div", style_sheet(css), *content, class_=classes))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def listed(names: Sequence[str], joiner: str) -> str:
    return f" {joiner} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def span(low: float, high: float, written: Callable[[float], str] = "{:.1%}".format) -> str:
    """An interval in words. Either end may be infinite."""
    if math.isinf(high):
        return "any" if math.isinf(low) else f"{written(low)} or more"
    return f"{written(high)} or less" if math.isinf(low) else f"{written(low)} to {written(high)}"


def short_number(number: float) -> str:
    """As `4,096`, `2.5k`, `250k` or `1.25M`."""
    if number >= 999_500:
        return f"{round(number / 1e6, 2):,g}M"
    in_thousands = number >= 10_000 or (number >= 1000 and not number % 100)
    return f"{round(number / 1e3, 1):g}k" if in_thousands else f"{number:,g}"


def number_or_text(text: str) -> float | str:
    """What is no number stays text, for a check to refuse in its own words."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text
