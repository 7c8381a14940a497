"""The results of matches and arenas as a terminal table, JSON, CSV or an HTML page."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from omega_env._utils.results import plain
from omega_env._utils.text import counted, csv_text, listed, percent, printable, signed, span
from omega_env.arena.perfect_play import EndgameResult, WholeGameResult
from omega_env.arena.results import ArenaResult, Forfeit, Match, Standing
from omega_env.arena.run_folders import weights_note
from omega_env.arena.running import SprtResult
from omega_env.core.game import Game
from omega_env.reports import HeatCell, Report, ReportSection, ReportTable, describe_game, report_of
from omega_env.reports.charts import interval_chart
from omega_env.stats.intervals import Estimate, Tally

__all__ = ["to_csv", "to_html", "to_json", "to_text"]

_UNKNOWN = Estimate(np.nan, np.nan, np.nan)
_TALLY_HEADER = ("wins", "draws", "losses", "win rate", "95% interval")
_CSV_COLUMNS = (
    *("agent", "opponent", "seat", "games", "wins", "draws", "losses"),
    *("win_rate", "win_rate_low", "win_rate_high"),
    *("rating", "rating_low", "rating_high"),
    *("margin", "margin_low", "margin_high", "own_forfeits", "repeats", "opening"),
)


def to_html(result: ArenaResult) -> str:
    """`report.html`: who is best, the ratings with a chart, the cross table, and the seats."""
    return arena_report(result).to_html()


def to_text(result: ArenaResult) -> str:
    """What `omega arena` prints, without colour."""
    return arena_report(result).to_text()


def to_json(result: ArenaResult) -> str:
    """What `omega arena --json` prints."""
    return json.dumps(result.to_dict(), indent=2) + "\n"


def to_csv(result: ArenaResult) -> str:
    """For each agent a row of totals, then one for each seat and one for each opponent."""
    rows = []
    for name, rating in result.ratings.items():
        match = result.standings[name]
        rows += [_totals(match, rating), *_seat_rows(match)]
        for other, tally in result.cross_table[name].items():
            rows.append(tally_row(match, tally, opponent=other))
    return csv_text(plain(rows), _CSV_COLUMNS)


def tally_row(match: Match, tally: Tally, **labels: object) -> dict[str, object]:
    counts = {kind: getattr(tally, kind) for kind in ("games", "wins", "draws", "losses")}
    rate = tally.share(tally.wins) if tally.games else _UNKNOWN
    labels = {"agent": match.agent, **labels, "opening": match.opening}
    return labels | counts | rate.columns("win_rate")


def _totals(match: Match, rating: Estimate) -> dict[str, object]:
    return {
        **tally_row(match, match),
        **rating.columns("rating"),
        **(match.margin or _UNKNOWN).columns("margin"),
        "own_forfeits": match.own_forfeits,
        "repeats": match.repeats,
    }


def _seat_rows(match: Match, **labels: object) -> list[dict[str, object]]:
    return [tally_row(match, one, **labels, seat=seat) for seat, one in enumerate(match.by_seat)]


@report_of.register
def arena_report(result: ArenaResult) -> Report:
    ranking, settings = _Ranking(result), result.settings
    ratings = ranking.ratings_from(result.anchor)
    header, rows = ("agent", "rating", "95% interval", "win-draw-loss", "margin"), []
    for rank, (name, rating) in enumerate(ratings.items(), 1):
        standing = result.standings[name]
        results = record_text(standing), _margin_text(standing.margin)
        rows.append([f"{rank}. {name}", signed(rating.value), rating_span(rating), *results])
    by_seat = [
        ["" if line else name, *cells]
        for name in result.ratings
        for line, cells in enumerate(match_table(result.game, result.standings[name]).rows)
    ]
    seats = ReportTable(("agent", "seat", *_TALLY_HEADER), by_seat, text_columns=2, kind="named")
    sections = [
        ReportSection(
            "Ratings",
            f"On Elo's scale with {result.anchor} at 0: 400 points are odds of ten to one. Bars "
            "are 95% intervals of the distance from that agent, and a dotted one has no end. "
            f"A margin is {result.game.commentary.margin}. The table gives its mean over the games "
            "that were played out, with a 95% interval. It does not count towards the ratings.",
            ReportTable(header, rows, kind="named"),
            [interval_chart(ratings, "Ratings with 95% intervals", signed)],
        ),
        ReportSection(
            "Cross table (the row's wins-draws-losses)",
            "Under each is the row's win rate in its games with the column.",
            _cross_table(result),
        ),
        ReportSection(f"By seat, {opening_text(result)}", table=seats),
    ]
    kind = "Gauntlet" if settings["gauntlet"] else "Round robin"
    method = f"{kind} of {counted(result.games, 'game')}, seed {settings['seed']}."
    if settings["tournament"]:
        method += " Tournament format: matches of two games are counted, except by seat."
    warnings = [*caution_lines(result), *ranking.unmeasured_gaps()]
    method = f"{method} {weights_note(result.weights)}".strip()
    totals = [_totals(result.standings[name], rating) for name, rating in ratings.items()]
    return Report(describe_game(result.game), method, ranking.finding(), sections, warnings, totals)


class _Ranking:
    """The ratings, and which of their distances the games put no bound on."""

    def __init__(self, result: ArenaResult) -> None:
        self._result, self._names = result, list(result.ratings)
        self._ranks = {name: rank for rank, name in enumerate(self._names)}
        #: [a, b]: whether a won or drew against b, or against someone who did, and so on.
        self._scored = np.eye(len(self._names), dtype=bool)
        for name, tallies in result.cross_table.items():
            for other, tally in tallies.items():
                self._scored[self._ranks[name], self._ranks[other]] = tally.losses < tally.games
        for rank in self._ranks.values():
            self._scored[self._scored[:, rank]] |= self._scored[rank]

    def ratings_from(self, anchor: str) -> dict[str, Estimate]:
        """An end of an interval is infinite unless a chain of results bounds it."""
        fitted, zero = self._result.ratings_from(anchor), self._ranks[anchor]
        return {
            name: Estimate(
                fitted[name].value,
                fitted[name].low if self._scored[rank, zero] else -np.inf,
                fitted[name].high if self._scored[zero, rank] else np.inf,
            )
            for name, rank in self._ranks.items()
        }

    def finding(self) -> str:
        """Who is rated highest, and whether chance could explain it."""
        best, *others = self._names
        behind = self.ratings_from(best)
        # A lower agent with few games may be the one that cannot be ruled out.
        rival = next((name for name in others if behind[name].high >= 0), others[0])
        lead = -behind[rival]
        points = f"{lead.value:z.0f} rating points (95% interval {rating_span(lead)})"
        if lead.low > 0:
            return f"{best} is the best, beyond chance. It leads {rival} by {points}."
        doubt = f"these games cannot tell it from {rival}"
        return f"{best} is rated highest, but {doubt}. Its lead is {points}."

    def unmeasured_gaps(self) -> list[str]:
        swept, lines = [], []
        for rank, (upper, lower) in enumerate(itertools.pairwise(self._names)):
            is_above, is_below = self._scored[rank, rank + 1], self._scored[rank + 1, rank]
            if is_above != is_below:
                swept.append(f"between {upper} and {lower}")
            elif not is_above:
                lines.append(f"{upper} and {lower} tie: no game shows either to be the better.")
        if swept:
            lines.append(
                "Where nobody below a gap won or drew against anybody above it, the gap is only a "
                f"lower bound: {'; '.join(swept)}. More games may widen such a gap, and an agent "
                "of middling strength would measure it."
            )
        return lines


def _cross_table(result: ArenaResult) -> ReportTable:
    def cell(name: str, other: str) -> HeatCell | str:
        if (tally := result.cross_table[name].get(other)) is None:
            return ""
        tooltip = f"{name} against {other}: 95% interval {span(*tally.win_interval)}"
        lead = tally.win_rate - result.cross_table[other][name].win_rate
        return HeatCell(record_text(tally), percent(tally.win_rate), tooltip, lead)

    ranks = {name: str(rank) for rank, name in enumerate(result.ratings, 1)}
    rows = [[f"{ranks[name]}. {name}", *(cell(name, other) for other in ranks)] for name in ranks]
    pairs = [
        [name, other, *_tally_cells(tally)]
        for name in ranks
        for other, tally in result.cross_table[name].items()
    ]
    as_list = ReportTable(("agent", "opponent", *_TALLY_HEADER), pairs, text_columns=2)
    return ReportTable(("agent", *ranks.values()), rows, kind="cross", narrow=as_list)


def match_table(game: Game, standing: Standing) -> ReportTable:
    seats = ["all", *(colour.name for colour in game.colours)]
    tallies = zip(seats, [standing, *standing.by_seat], strict=True)
    return ReportTable(
        ("seat", *_TALLY_HEADER), [[seat, *_tally_cells(one)] for seat, one in tallies]
    )


@report_of.register
def match_report(match: Match, more: Sequence[str] = ()) -> Report:
    """What `omega eval` prints: one agent's side of an arena, with `more` lines under its table."""
    arena, lines = match.arena, []
    if match.agent == arena.agents[0] and (pairs := arena.pairs):
        score, elo = pairs.score, pairs.elo
        lines.append(
            f"Score over {counted(pairs.pairs, 'distinct pair')} of games: {score.value:.1%} "
            f"({span(score.low, score.high)}), or {signed(elo.value)} Elo ({rating_span(elo)})"
        )
    if match.margin:
        lines.append(f"Mean score margin: {_margin_text(match.margin)}")
    opponents = listed(list(arena.cross_table[match.agent]), "and")
    method = f"{describe_game(arena.game)}, {counted(arena.games, 'game')} {opening_text(arena)}"
    contests = "matches" if arena.settings["tournament"] else "games"
    return Report(
        f"{match.agent} against {opponents}",
        f"{method}, seed {arena.settings['seed']}. {weights_note(arena.weights)}".strip(),
        f"{match.agent} won {match.wins:,} of {match.games:,} {contests} against {opponents}: "
        f"{match.win_rate:.1%} ({span(*match.win_interval)}).",
        [ReportSection("", table=match_table(arena.game, match), lines=[*lines, *more])],
        caution_lines(arena),
        _seat_rows(match, opponent=opponents),
    )


@report_of.register
def sprt_report(result: SprtResult, more: Sequence[str] = ()) -> Report:
    """The match's report, with the test's verdict."""
    test, match, (lower, upper) = result.test, result.standing, result.test.bounds
    line = (
        f"SPRT of {test.elo0:+g} Elo (H0) against {test.elo1:+g} (H1): "
        f"LLR {result.llr:+.2f}, with bounds {lower:+.2f} and {upper:+.2f}"
    )
    row = tally_row(match, match, opponent=result.arena.agents[1])
    row |= {"verdict": result.verdict, "llr": result.llr, **vars(test)}
    return replace(match_report(match, [line, *more]), finding=_sprt_verdict(result), rows=[row])


def perfect_play_lines(
    endgames: EndgameResult | None, whole_game: WholeGameResult | None
) -> list[str]:
    kept = {"Won endgames kept": endgames}
    if whole_game:
        kept["Won positions of any stage, kept for a step"] = whole_game.one_step
        kept["The same, kept to the end of the game"] = whole_game.to_the_end
    return [
        f"{label}: {found.kept:,} of {found.positions:,}, {found.rate:.1%} "
        f"({span(*found.interval)}); by chance {found.chance:.1%}"
        for label, found in kept.items()
        if found and found.positions
    ]


def _sprt_verdict(result: SprtResult) -> str:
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


def forfeit_lines(forfeits: Sequence[Forfeit]) -> list[str]:
    """One for each agent that forfeited."""
    lines = []
    for agent in dict.fromkeys(forfeit.agent for forfeit in forfeits):
        own = [forfeit for forfeit in forfeits if forfeit.agent == agent]
        start = f"starting with game {own[0].index + 1}: {own[0].reason}"
        lines.append(printable(f"{agent} forfeited {counted(len(own), 'game')}, {start}"))
    return lines


def opening_text(result: ArenaResult) -> str:
    """It goes with every figure by seat, since the opening decides which seat has the edge."""
    moves = result.opening
    return f"after {counted(moves, 'random opening move')}" if moves else "with no random opening"


def rating_span(rating: Estimate) -> str:
    return "anchor" if rating.low == rating.high else span(rating.low, rating.high, signed)


def record_text(tally: Tally) -> str:
    return f"{tally.wins}-{tally.draws}-{tally.losses}"


def _margin_text(margin: Estimate | None) -> str:
    return "-" if margin is None else f"{margin.value:+z.2f} ± {margin.high - margin.value:.2f}"


def _tally_cells(tally: Tally) -> list[str]:
    counts = [f"{count:,}" for count in (tally.wins, tally.draws, tally.losses)]
    rates = [f"{tally.win_rate:.1%}", span(*tally.win_interval)] if tally.games else ["-", "-"]
    return counts + rates
