"""An arena's result as a terminal table, JSON, CSV or an HTML page."""

import bisect
import csv
import io
import json
import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

from omega_env._utils.text import counted, printable, spreadsheet_text
from omega_env.arena.perfect_play import EndgameResult, WholeGameResult
from omega_env.arena.results import ArenaResult, Forfeit, Standing
from omega_env.arena.sprt import SprtResult
from omega_env.core.game import Game
from omega_env.reports import Report, ReportSection, interval_chart
from omega_env.reports.report import Table, TintedCell, describe_game, percent, percent_span, signed
from omega_env.stats.intervals import Estimate, PairTally, Tally

__all__ = ["to_csv", "to_html", "to_json", "to_text"]
_TALLY_HEADER = ("wins", "draws", "losses", "win rate", "95% interval")


def margin_text(margin: Estimate | None) -> str:
    return "-" if margin is None else f"{margin.value:+z.2f} ± {margin.high - margin.value:.2f}"


def rating_span(rating: Estimate) -> str:
    if math.isinf(rating.high):
        return "any" if math.isinf(rating.low) else f"{rating.low:+z.0f} or more"
    if math.isinf(rating.low):
        return f"{rating.high:+z.0f} or less"
    return "anchor" if rating.low == rating.high else f"{rating.low:+z.0f} to {rating.high:+z.0f}"


def swept_gaps(result: ArenaResult) -> list[int]:
    """The ranks, from 0, of the agents just below a gap that only clean sweeps bridge."""
    names = list(result.ratings)

    def is_swept(rank: int) -> bool:
        tallies = (
            result.cross_table[low].get(high) for low in names[rank:] for high in names[:rank]
        )
        return all(tally.losses == tally.games for tally in tallies if tally)

    return [rank for rank in range(1, len(names)) if is_swept(rank)]


def bounded_ratings(result: ArenaResult, anchor: str) -> dict[str, Estimate]:
    """`ratings_from`, where the far end of an interval across such a gap is infinite."""
    gaps, ratings = swept_gaps(result), result.ratings_from(anchor)
    tiers = {name: bisect.bisect(gaps, rank) for rank, name in enumerate(result.ratings)}
    return {
        name: Estimate(
            ratings[name].value,
            -math.inf if tier > tiers[anchor] else ratings[name].low,
            math.inf if tier < tiers[anchor] else ratings[name].high,
        )
        for name, tier in tiers.items()
    }


def record_text(tally: Tally) -> str:
    return f"{tally.wins}-{tally.draws}-{tally.losses}"


def _tally_cells(tally: Tally) -> list[str]:
    counts = [f"{count:,}" for count in (tally.wins, tally.draws, tally.losses)]
    if not tally.games:
        return [*counts, "-", "-"]
    return [*counts, f"{tally.win_rate:.1%}", percent_span(*tally.win_interval)]


def _seat_rows(game: Game, standing: Standing) -> list[list[str]]:
    seats = [colour.name for colour in game.colours]
    tallies = zip(["all", *seats], [standing, *standing.by_seat], strict=True)
    return [[seat, *_tally_cells(tally)] for seat, tally in tallies]


def match_table(game: Game, standing: Standing) -> Table:
    return Table(("seat", *_TALLY_HEADER), _seat_rows(game, standing))


def ratings_table(result: ArenaResult) -> Table:
    rows = [
        [
            f"{rank}. {name}",
            signed(rating.value),
            rating_span(rating),
            record_text(result.standings[name]),
            margin_text(result.standings[name].margin),
        ]
        for rank, (name, rating) in enumerate(bounded_ratings(result, result.anchor).items(), 1)
    ]
    return Table(("agent", "rating", "95% interval", "win-draw-loss", "margin"), rows, kind="named")


def seats_table(result: ArenaResult) -> Table:
    rows = [
        ["" if line else name, *cells]
        for name in result.ratings
        for line, cells in enumerate(_seat_rows(result.game, result.standings[name]))
    ]
    return Table(("agent", "seat", *_TALLY_HEADER), rows, text_columns=2, kind="named")


def cross_table(result: ArenaResult) -> Table:
    def cell(name: str, other: str) -> TintedCell | str:
        if (tally := result.cross_table[name].get(other)) is None:
            return ""
        tooltip = f"{name} against {other}: 95% interval {percent_span(*tally.win_interval)}"
        lead = tally.win_rate - result.cross_table[other][name].win_rate
        return TintedCell(record_text(tally), percent(tally.win_rate), tooltip, lead)

    ranks = {name: str(rank) for rank, name in enumerate(result.ratings, 1)}
    rows = [[f"{ranks[name]}. {name}", *(cell(name, other) for other in ranks)] for name in ranks]
    return Table(("agent", *ranks.values()), rows, kind="cross", narrow=_pairs_table(result))


def _pairs_table(result: ArenaResult) -> Table:
    """The cross table as a list, for where it is too wide."""
    rows = [
        [name, other, *_tally_cells(tally)]
        for name in result.ratings
        for other, tally in result.cross_table[name].items()
    ]
    return Table(("agent", "opponent", *_TALLY_HEADER), rows, text_columns=2)


def describe_arena(result: ArenaResult) -> str:
    settings = result.settings
    kind = "Gauntlet" if settings["gauntlet"] else "Round robin"
    text = f"{kind} of {counted(result.games, 'game')}, seed {settings['seed']}."
    if settings["tournament"]:
        text += " Tournament format: matches of two games are counted, except by seat."
    return text


def best_agent(result: ArenaResult) -> str:
    """Who is rated highest, and whether chance could explain it."""
    best, *others = result.ratings
    behind = bounded_ratings(result, best)
    # A lower agent with few games may be the one that cannot be ruled out.
    rival = next((name for name in others if behind[name].high >= 0), others[0])
    value, low, high = behind[rival]
    span = rating_span(Estimate(-value, -high, -low))
    lead = f"{-value:z.0f} rating points (95% interval {span})"
    if high < 0:
        return f"{best} is the best, beyond chance. It leads {rival} by {lead}."
    return (
        f"{best} is rated highest, but these games cannot tell it from {rival}. Its lead is {lead}."
    )


def lower_bounds(result: ArenaResult) -> list[str]:
    """The gaps in the ranking that only clean sweeps bridge, if there are any."""
    names, swept = list(result.ratings), swept_gaps(result)
    if not (gaps := "; ".join(f"between {names[at - 1]} and {names[at]}" for at in swept)):
        return []
    return [
        "Where nobody below a gap won or drew against anybody above it, the gap is only a lower "
        f"bound: {gaps}. More games may widen such a gap, and an agent of middling strength would "
        "measure it."
    ]


def pairs_line(pairs: PairTally) -> str:
    score, elo = pairs.score, pairs.elo
    return (
        f"Score over {counted(pairs.pairs, 'distinct pair')} of games: {score.value:.1%} "
        f"({percent_span(score.low, score.high)}), or {elo.value:+z.0f} Elo ({rating_span(elo)})"
    )


def kept_line(label: str, found: EndgameResult) -> str:
    return (
        f"{label}: {found.kept:,} of {found.positions:,}, {found.rate:.1%} "
        f"({percent_span(*found.interval)}); by chance {found.chance:.1%}"
    )


def sprt_figures(result: SprtResult) -> str:
    test, (lower, upper) = result.test, result.test.bounds
    return (
        f"SPRT of {test.elo0:+g} Elo (H0) against {test.elo1:+g} (H1): "
        f"LLR {result.llr:+.2f}, with bounds {lower:+.2f} and {upper:+.2f}"
    )


def sprt_verdict(result: SprtResult) -> str:
    test, (agent, opponent) = result.test, result.arena.agents
    if result.verdict == "H1" and test.elo0 == 0:
        return f"H1 accepted: {agent} is stronger than {opponent}."
    if result.verdict == "H1":
        return f"H1 accepted: {agent} is more than {test.elo0:+g} Elo from {opponent}."
    if result.verdict == "H0":
        return f"H0 accepted: {agent} is less than {test.elo1:+g} Elo from {opponent}."
    if result.pairs.repeats > result.pairs.pairs:
        return "Undecided: most pairs repeat earlier ones. Try a longer --opening."
    return "Undecided: the games ran out. Allow more with --games."


def caution_lines(result: ArenaResult) -> list[str]:
    """What a reader must know before trusting the figures: forfeits and repeated games."""
    lines = forfeit_lines(result.forfeits)
    if result.repeats:
        advice = " A longer --opening varies them." if 10 * result.repeats > result.games else ""
        lines.append(
            f"Repeats: {result.repeats:,} of the {result.games:,} games, move for move. "
            f"They count in the rates, but do not narrow the intervals.{advice}"
        )
    return lines


def forfeit_lines(forfeits: Iterable[Forfeit]) -> list[str]:
    """One for each agent that forfeited."""
    counts: Counter[str] = Counter()
    firsts: dict[str, Forfeit] = {}
    for forfeit in forfeits:
        counts[forfeit.agent] += 1
        firsts.setdefault(forfeit.agent, forfeit)
    return [
        printable(
            f"{agent} forfeited {counted(counts[agent], 'game')}, "
            f"starting with game {first.index + 1}: {first.reason}"
        )
        for agent, first in firsts.items()
    ]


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
        ReportSection(
            "Ratings",
            f"On Elo's scale with {result.anchor} at 0: 400 points are odds of ten to one. Bars "
            "are 95% intervals of the distance from that agent. "
            f"A margin is {result.game.commentary.margin}. The table gives its mean over the games "
            "that were played out, with a 95% interval. It does not count towards the ratings.",
            ratings_table(result),
            [interval_chart(result.ratings, "Ratings with 95% intervals", signed)],
        ),
        ReportSection(
            "Cross table (the row's wins-draws-losses)",
            "Under each is the row's win rate in its games with the column.",
            cross_table(result),
        ),
        ReportSection("By seat", table=seats_table(result)),
    ]
    return Report(
        describe_game(result.game),
        describe_arena(result),
        best_agent(result),
        sections,
        [*caution_lines(result), *lower_bounds(result)],
    )


def match_report(
    result: ArenaResult,
    tested: SprtResult | None,
    endgames: EndgameResult | None,
    whole_game: WholeGameResult | None,
) -> Report:
    """The first agent's side of an arena of two."""
    standing = result.standings[result.agents[0]]
    lines = [pairs_line(result.pairs)] if result.pairs else []
    if standing.margin:
        lines.append(f"Mean score margin: {margin_text(standing.margin)}")
    kept = {"Won endgames kept": endgames}
    if whole_game:
        kept["Won positions of any stage, kept for a step"] = whole_game.one_step
        kept["The same, kept to the end of the game"] = whole_game.to_the_end
    for label, found in kept.items():
        if found and found.positions:
            lines.append(kept_line(label, found))
    if tested:
        lines.append(sprt_figures(tested))
    played = f"{counted(result.games, 'game')}, seed {result.settings['seed']}"
    return Report(
        " against ".join(result.agents),
        f"{describe_game(result.game)}, {played}",
        sprt_verdict(tested) if tested else "",
        [ReportSection("", table=match_table(result.game, standing), lines=lines)],
        caution_lines(result),
    )


_COLUMNS = (
    *("agent", "opponent", "seat", "games", "wins", "draws", "losses"),
    *("win_rate", "win_rate_low", "win_rate_high"),
    *("rating", "rating_low", "rating_high"),
    *("margin", "margin_low", "margin_high", "own_forfeits", "repeats"),
)


def to_json(result: ArenaResult) -> str:
    """What `omega arena --json` prints."""
    return json.dumps(result.to_dict(), indent=2) + "\n"


def to_csv(result: ArenaResult) -> str:
    """For each agent a row of totals, then one for each seat and one for each opponent."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for name, rating in result.ratings.items():
        standing = result.standings[name]
        writer.writerow(
            _row(name, standing, own_forfeits=standing.own_forfeits, repeats=standing.repeats)
            | _cells("rating", rating)
            | _cells("margin", standing.margin)
        )
        for seat, tally in enumerate(standing.by_seat):
            writer.writerow(_row(name, tally, seat=seat))
        for other, tally in result.cross_table[name].items():
            writer.writerow(_row(name, tally, opponent=spreadsheet_text(other)))
    return text.getvalue()


def _row(agent: str, tally: Tally, **more: Any) -> dict[str, Any]:
    counts = {kind: getattr(tally, kind) for kind in ("games", "wins", "draws", "losses")}
    rate = tally.share(tally.wins) if tally.games else None
    return {"agent": spreadsheet_text(agent), **counts, **_cells("win_rate", rate), **more}


def _cells(name: str, estimate: Estimate | None) -> dict[str, float | None]:
    if estimate is None:
        return {}
    return dict(
        zip((name, f"{name}_low", f"{name}_high"), estimate.to_dict().values(), strict=True)
    )
