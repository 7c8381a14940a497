"""A rating and a ladder, in words, tables and a chart."""

import math

from omega_env.arena.reports import record_text
from omega_env.ladder.rating import Rating, span
from omega_env.ladder.rungs import Ladder
from omega_env.reports import Report, ReportSection, Table, interval_chart
from omega_env.reports.report import describe_game

_whole = "{:z.0f}".format


def rating_report(result: Rating) -> Report:
    implied = result.by_rung
    rows = [
        [
            rung.name,
            str(rung.rating),
            record_text(result.standings[rung]),
            _whole(estimate.value) if math.isfinite(estimate.high - estimate.low) else "-",
            span(estimate.low, estimate.high),
        ]
        for rung, estimate in implied.items()
    ]
    estimates = {"all rungs": (result.rating, result.low, result.high)}
    estimates |= {rung.name: estimate for rung, estimate in implied.items()}
    bounded = {name: one for name, one in estimates.items() if math.isfinite(one[2] - one[1])}
    by_rung = ReportSection(
        "By rung",
        "Each rung's games imply a rating of their own. Where one number describes the agent, "
        "these intervals overlap.",
        Table(("rung", "rating", "win-draw-loss", "implies", "95% interval"), rows, kind="named"),
        [interval_chart(bounded, "The rating that each rung implies", _whole)] if bounded else [],
    )
    method = f"{describe_game(result.game)}. Ratings are on Elo's scale, with random at 0."
    title = f"{result.agent} on the ladder {result.ladder}"
    return Report(title, method, result.quote, [by_rung], result.warnings)


def ladder_report(ladder: Ladder) -> Report:
    rows = [[rung.name, str(rung.rating)] for rung in reversed(ladder.rungs)]
    method = f"{describe_game(ladder.game)}, with {ladder.opening} random opening steps."
    return Report(
        ladder.name, method, "", [ReportSection("Rungs", "", Table(("agent", "rating"), rows))]
    )
