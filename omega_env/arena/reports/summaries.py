"""The reports of `omega arena` and `omega eval`."""

from omega_env.arena.endgames import EndgameResult
from omega_env.arena.reports import findings, tables
from omega_env.arena.results import ArenaResult
from omega_env.arena.sequential import SprtResult
from omega_env.arena.whole_game import WholeGameResult
from omega_env.plurals import counted
from omega_env.reports import Report, Section, interval_chart
from omega_env.reports.wording import describe_game, signed


def to_html(result: ArenaResult) -> str:
    """An arena's report as a page.

    Args:
        result: What `play_arena` returned.

    Returns:
        The text of `report.html`: who is best, the ratings with a chart, the cross table, and
        the results by seat.
    """
    return arena_report(result).to_html()


def to_text(result: ArenaResult) -> str:
    """What `omega arena` prints, without colour."""
    return arena_report(result).to_text()


def arena_report(result: ArenaResult) -> Report:
    sections = [
        Section(
            "Ratings",
            f"On Elo's scale with {result.anchor} at 0: 400 points are odds of ten to one. Bars "
            "are 95% intervals of the distance from that agent. "
            f"A margin is {result.game.commentary.margin}. The table gives its mean over the games "
            "that were played out, with a 95% interval. It does not count towards the ratings.",
            tables.ratings_table(result),
            [interval_chart(result.ratings, "Ratings with 95% intervals", signed)],
        ),
        Section(
            "Cross table (the row's wins-draws-losses)",
            "Under each is the row's win rate in its games with the column.",
            tables.cross_table(result),
        ),
        Section("By seat", table=tables.seats_table(result)),
    ]
    return Report(
        describe_game(result.game),
        findings.describe_arena(result),
        findings.best_agent(result),
        sections,
        [*findings.caution_lines(result), *findings.lower_bounds(result)],
    )


def match_report(
    result: ArenaResult,
    tested: SprtResult | None,
    endgames: EndgameResult | None,
    whole_game: WholeGameResult | None,
) -> Report:
    """The first agent's side of an arena of two."""
    standing = result.standings[result.agents[0]]
    lines = [findings.pairs_line(result.pairs)] if result.pairs else []
    if standing.margin:
        lines.append(f"Mean score margin: {tables.margin_text(standing.margin)}")
    kept = {"Won endgames kept": endgames}
    if whole_game:
        kept["Won positions of any stage, kept for a step"] = whole_game.one_step
        kept["The same, kept to the end of the game"] = whole_game.to_the_end
    for label, found in kept.items():
        if found and found.positions:
            lines.append(findings.kept_line(label, found))
    if tested:
        lines.append(findings.sprt_figures(tested))
    played = f"{counted(result.games, 'game')}, seed {result.settings['seed']}"
    return Report(
        " against ".join(result.agents),
        f"{describe_game(result.game)}, {played}",
        findings.sprt_verdict(tested) if tested else "",
        [Section("", table=tables.match_table(result.game, standing), lines=lines)],
        findings.caution_lines(result),
    )
