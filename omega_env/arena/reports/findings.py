"""What an arena's figures come to, in sentences."""

from collections import Counter
from collections.abc import Iterable

from omega_env.arena.endgames import EndgameResult
from omega_env.arena.figures import Estimate
from omega_env.arena.pairs import PairTally
from omega_env.arena.reports.tables import bounded_ratings, rating_span, swept_gaps
from omega_env.arena.results import ArenaResult, Forfeit
from omega_env.arena.sequential import SprtResult
from omega_env.escaping import printable
from omega_env.plurals import counted
from omega_env.reports.wording import percent_span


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
