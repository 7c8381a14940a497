"""What an arena's figures come to, in sentences."""

from omega_env.arena.reports.wording import printable
from omega_env.arena.results import ArenaResult


def best_agent(result: ArenaResult) -> str:
    """Who is rated highest, and whether chance could explain it."""
    best, *others = result.ratings
    behind = result.ratings_from(best)
    # A lower agent with few games may be the one that cannot be ruled out.
    rival = next((name for name in others if behind[name].high >= 0), others[0])
    value, low, high = behind[rival]
    lead = f"{-value:z.0f} rating points (95% interval {-high:+z.0f} to {-low:+z.0f})"
    if high < 0:
        return printable(f"{best} is the best, beyond chance. It leads {rival} by {lead}.")
    return printable(
        f"{best} is rated highest, but these games cannot tell it from {rival}. Its lead is {lead}."
    )


def lower_bounds(result: ArenaResult) -> str | None:
    """The gaps in the ranking that only clean sweeps bridge, if there are any."""
    names = list(result.ratings)

    def is_swept(rank: int) -> bool:
        tallies = (
            result.cross_table[low].get(high) for low in names[rank:] for high in names[:rank]
        )
        return all(tally.losses == tally.games for tally in tallies if tally)

    swept = (rank for rank in range(1, len(names)) if is_swept(rank))
    if not (gaps := "; ".join(f"between {names[at - 1]} and {names[at]}" for at in swept)):
        return None
    return printable(
        "Where nobody below a gap won or drew against anybody above it, the gap is only a lower "
        f"bound: {gaps}. More games may widen such a gap, and an agent of middling strength would "
        "measure it."
    )
