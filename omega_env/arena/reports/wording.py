"""The words and tables that the terminal and the HTML page share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from omega_env.arena.figures import Estimate, Tally
from omega_env.arena.pairs import PairTally
from omega_env.arena.results import ArenaResult, Forfeit, Standing
from omega_env.arena.sequential import SprtResult
from omega_env.core.game import Game
from omega_env.plurals import counted


class Sheet(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the columns after these hold figures


_TALLY_HEADER = ("wins", "draws", "losses", "win rate", "95% interval")


def printable(text: str) -> str:
    """With control characters spelled out, so that a name cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def describe_game(game: Game) -> str:
    """As `Omega (size 5, hexagon, players 2)`."""
    parts = []
    for option, value in game.options.items():
        if option == "board_map":
            parts.append(f"a drawn board of {game.cells} cells")
        elif isinstance(value, str):
            parts.append(value)
        elif value is not False:
            parts.append(option.replace("_", " ") + ("" if value is True else f" {value}"))
    return f"{game.title} ({', '.join(parts)})"


def describe_arena(result: ArenaResult) -> str:
    settings = result.settings
    kind = "Gauntlet" if settings["gauntlet"] else "Round robin"
    text = f"{kind} of {counted(result.games, 'game')}, seed {settings['seed']}."
    if settings["tournament"]:
        text += " Tournament format: matches of two games are counted, except by seat."
    return text


def percent_span(low: float, high: float) -> str:
    return f"{low:.1%} to {high:.1%}"


def margin_text(margin: Estimate | None) -> str:
    return "-" if margin is None else f"{margin.value:+z.2f} ± {margin.high - margin.value:.2f}"


def rating_span(rating: Estimate) -> str:
    return "anchor" if rating.low == rating.high else f"{rating.low:+z.0f} to {rating.high:+z.0f}"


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


def match_sheet(game: Game, standing: Standing) -> Sheet:
    return Sheet("", ("seat", *_TALLY_HEADER), _seat_rows(game, standing))


def ratings_sheet(result: ArenaResult) -> Sheet:
    rows = [
        [
            f"{rank}. {printable(name)}",
            f"{rating.value:+z.0f}",
            rating_span(rating),
            record_text(result.standings[name]),
            margin_text(result.standings[name].margin),
        ]
        for rank, (name, rating) in enumerate(result.ratings.items(), 1)
    ]
    return Sheet("Ratings", ("agent", "rating", "95% interval", "win-draw-loss", "margin"), rows)


def seats_sheet(result: ArenaResult) -> Sheet:
    rows = [
        ["" if line else printable(name), *cells]
        for name in result.ratings
        for line, cells in enumerate(_seat_rows(result.game, result.standings[name]))
    ]
    return Sheet("By seat", ("agent", "seat", *_TALLY_HEADER), rows, text_columns=2)


def cross_sheet(result: ArenaResult) -> Sheet:
    names, cross = list(result.ratings), result.cross_table
    rows = [
        [
            f"{rank}. {printable(name)}",
            *(record_text(cross[name][other]) if other in cross[name] else "" for other in names),
        ]
        for rank, name in enumerate(names, 1)
    ]
    ranks = [str(rank) for rank in range(1, len(names) + 1)]
    return Sheet("Cross table (the row's wins-draws-losses)", ("agent", *ranks), rows)


def pairs_sheet(result: ArenaResult) -> Sheet:
    """The cross table as a list, for where it is too wide."""
    rows = [
        [printable(name), printable(other), *_tally_cells(tally)]
        for name in result.ratings
        for other, tally in result.cross_table[name].items()
    ]
    return Sheet("Head to head", ("agent", "opponent", *_TALLY_HEADER), rows, text_columns=2)


def pairs_line(pairs: PairTally) -> str:
    score, elo = pairs.score, pairs.elo
    return (
        f"Score over {counted(pairs.pairs, 'distinct pair')} of games: {score.value:.1%} "
        f"({percent_span(score.low, score.high)}), or {elo.value:+z.0f} Elo ({rating_span(elo)})"
    )


def sprt_lines(result: SprtResult) -> list[str]:
    """The test's figures, and then what they mean."""
    test, (lower, upper) = result.test, result.test.bounds
    agent, opponent = map(printable, result.arena.agents)
    if result.verdict == "H1":
        meaning = f"H1 accepted: {agent} is more than {test.elo0:+g} Elo from {opponent}."
        if test.elo0 == 0:
            meaning = f"H1 accepted: {agent} is stronger than {opponent}."
    elif result.verdict == "H0":
        meaning = f"H0 accepted: {agent} is less than {test.elo1:+g} Elo from {opponent}."
    elif result.pairs.repeats > result.pairs.pairs:
        meaning = "Undecided: most pairs repeat earlier ones. Try a longer --opening."
    else:
        meaning = "Undecided: the games ran out. Allow more with --games."
    return [
        f"SPRT of {test.elo0:+g} Elo (H0) against {test.elo1:+g} (H1): "
        f"LLR {result.llr:+.2f}, with bounds {lower:+.2f} and {upper:+.2f}",
        meaning,
    ]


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
