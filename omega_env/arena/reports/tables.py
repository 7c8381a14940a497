"""An arena's figures in tables."""

import bisect
import math

from omega_env.arena.figures import Estimate, Tally
from omega_env.arena.results import ArenaResult, Standing
from omega_env.core.game import Game
from omega_env.reports.tables import Table, TintedCell
from omega_env.reports.wording import percent, percent_span, signed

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
