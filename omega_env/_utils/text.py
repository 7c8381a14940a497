"""Users' text stays text, in a terminal, a spreadsheet, a page or a drawing. Counts in words."""

import os
import re
import unicodedata
from xml.etree.ElementTree import Element

_LONGEST_CAUSE = 300


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def in_one_line(error: BaseException) -> str:
    """An error of other people's code, short enough to be the cause in one of our messages."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:_LONGEST_CAUSE]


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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")
