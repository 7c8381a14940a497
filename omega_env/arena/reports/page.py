"""The report as one HTML file that needs nothing else, not even a script."""

from importlib import metadata, resources
from xml.etree.ElementTree import Element, tostring

from omega_env.arena.figures import Tally
from omega_env.arena.reports import wording
from omega_env.arena.reports.chart import rating_chart
from omega_env.arena.reports.markup import tag
from omega_env.arena.reports.wording import Sheet, printable
from omega_env.arena.results import ArenaResult

_STRONGEST_TINT = 45  # percent; more would drown the text


def to_html(result: ArenaResult) -> str:
    title = wording.describe_game(result.game)
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"Arena: {title}"),
        tag("style", resources.files(__package__).joinpath("page.css").read_text("utf-8")),
    )
    cross = wording.cross_sheet(result)
    body = tag(
        "body",
        tag("h1", title),
        _note(wording.describe_arena(result)),
        *(tag("p", line, class_="forfeit") for line in wording.forfeit_lines(result.forfeits)),
        tag("h2", "Ratings"),
        _note(
            f"On Elo's scale with {printable(result.anchor)} at 0: 400 points are odds of ten to "
            "one. Bars are 95% intervals of the distance from that agent."
        ),
        _scrolling(rating_chart(result.ratings)),
        _scrolling(_table(wording.ratings_sheet(result))),
        tag("h2", "Cross table"),
        _note("The row's wins, draws and losses in its games with the column, and its win rate."),
        _scrolling(_shaded(_table(cross), result)),
        tag("h2", "By seat"),
        _scrolling(_table(wording.seats_sheet(result))),
        _note(f"Made by omega-env {metadata.version('omega-env')}."),
    )
    page = tostring(tag("html", head, body, lang="en"), encoding="unicode", method="html")
    return f"<!doctype html>\n{page}\n"


def _note(text: str) -> Element:
    return tag("p", text, class_="note")


def _scrolling(wide: Element) -> Element:
    return tag("div", wide, class_="scrolling")


def _table(sheet: Sheet) -> Element:
    def row(kind: str, cells: list[str]) -> Element:
        classes = ["text"] * sheet.text_columns + ["figure"] * len(cells)
        return tag("tr", *(tag(kind, cell, class_=classes[at]) for at, cell in enumerate(cells)))

    body = tag("tbody", *(row("td", list(cells)) for cells in sheet.rows))
    return tag("table", tag("thead", row("th", list(sheet.header))), body)


def _shaded(cross: Element, result: ArenaResult) -> Element:
    """Add each cell's win rate, and tint it by which of the two won more."""
    cross.set("class", "cross")
    for name, row in zip(result.ratings, cross.iterfind("tbody/tr"), strict=True):
        for other, cell in zip(result.ratings, row[1:], strict=True):
            if tally := result.cross_table[name].get(other):
                span = wording.percent_span(*tally.win_interval)
                cell.set("title", printable(f"{name} against {other}: 95% interval {span}"))
                cell.set("style", _tint(tally, result.cross_table[other][name]))
                cell.append(tag("small", f"{tally.win_rate:.0%}"))
    return cross


def _tint(own: Tally, theirs: Tally) -> str:
    lead = own.win_rate - theirs.win_rate
    colour = "var(--ahead)" if lead > 0 else "var(--behind)"
    return (
        f"background: color-mix(in srgb, {colour} {abs(lead) * _STRONGEST_TINT:.0f}%, transparent)"
    )
