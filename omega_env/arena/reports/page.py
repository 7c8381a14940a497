"""The report as one HTML file that needs nothing else, not even a script."""

from xml.etree.ElementTree import Element

from omega_env.arena.figures import Tally
from omega_env.arena.reports import findings, wording
from omega_env.arena.reports.chart import interval_chart
from omega_env.arena.reports.markup import document, finding, note, table, tag, warning
from omega_env.arena.reports.wording import printable
from omega_env.arena.results import ArenaResult

_STRONGEST_TINT = 45  # percent; more would drown the text


def to_html(result: ArenaResult) -> str:
    """An arena's report as a page.

    Args:
        result: What `play_arena` returned.

    Returns:
        The text of `report.html`: who is best, the ratings with a chart, the cross table, and
        the results by seat.
    """
    title = wording.describe_game(result.game)
    lower_bounds = findings.lower_bounds(result)
    return document(
        f"Arena: {title}",
        tag("h1", title),
        note(wording.describe_arena(result)),
        finding(findings.best_agent(result)),
        *map(warning, wording.caution_lines(result)),
        tag("h2", "Ratings"),
        note(
            f"On Elo's scale with {printable(result.anchor)} at 0: 400 points are odds of ten to "
            "one. Bars are 95% intervals of the distance from that agent."
        ),
        interval_chart(result.ratings, "Ratings with 95% intervals", "{:+z.0f}".format),
        *([warning(lower_bounds)] if lower_bounds else []),
        table(wording.ratings_sheet(result), "named"),
        note(
            f"A margin is {result.game.commentary.margin}. The table gives its mean over the games "
            "that were played out, with a 95% interval. It does not count towards the ratings."
        ),
        tag("h2", "Cross table"),
        note("The row's wins, draws and losses in its games with the column, and its win rate."),
        _shaded(table(wording.cross_sheet(result), "cross"), result),
        tag("h2", "By seat"),
        table(wording.seats_sheet(result), "named"),
    )


def _shaded(cross: Element, result: ArenaResult) -> Element:
    """Add each cell's win rate, and tint it by which of the two won more."""
    for name, row in zip(result.ratings, cross.iterfind("table/tbody/tr"), strict=True):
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
