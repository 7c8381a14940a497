"""How often the sequential test errs, in simulated matches: `python -m benchmarks.sprt`."""

from collections.abc import Callable

import numpy as np

from omega_env._utils.arrays import Array, Flags
from omega_env.arena import Sprt
from omega_env.stats.intervals import Z, log_likelihood, score_of

MATCHES = 2000


def _independent(elo: float, draws: float = 0) -> Array:
    win = score_of(elo) - draws / 2
    game = [1 - win - draws, draws, win]
    return np.convolve(game, game)


def _opening_decides(elo: float) -> Array:
    """Seven pairs in ten are split."""
    lead = score_of(elo) - 0.5
    return np.array([0.15 - lead, 0, 0.7, 0, 0.15 + lead])


def _opening_suits_one(elo: float) -> Array:
    """Only one pair in ten is split."""
    lead = score_of(elo) - 0.5
    return np.array([0.45 - lead, 0, 0.1, 0, 0.45 + lead])


#: From an agent's lead to the probabilities of the five outcomes of a pair.
MODELS: dict[str, Callable[[float], Array]] = {
    "independent games": _independent,
    "40% draws": lambda elo: _independent(elo, 0.4),
    "the opening decides": _opening_decides,
    "the opening suits one agent": _opening_suits_one,
}


def simulate(
    test: Sprt, chances: Array, matches: int, rng: np.random.Generator
) -> tuple[Flags, Array]:
    """Whether each match accepted H1, and its counts of pairs at the stop."""
    counts, llr = np.zeros((matches, 5)), np.zeros(matches)
    live = np.arange(matches)
    while len(live):
        counts[live, rng.choice(5, len(live), p=chances)] += 1
        llr[live] = test.llr(counts[live])
        live = live[[test.verdict(value) is None for value in llr[live].tolist()]]
    return np.array([test.verdict(value) == "H1" for value in llr]), counts


def main() -> None:
    test, rng = Sprt(), np.random.default_rng(1000)
    print("| Pairs | True lead | Wrong verdicts | Mean games | Interval held |")
    for name, model in MODELS.items():
        for lead in (test.elo0, test.elo1):
            accepted, counts = simulate(test, model(lead), MATCHES, rng)
            wrong = np.mean(accepted != (lead == test.elo1))
            held = np.mean(-2 * log_likelihood(counts, score_of(lead)) < Z**2)
            games = 2 * counts.sum() / MATCHES
            print(f"| {name} | {lead:g} | {wrong:.1%} | {games:,.0f} | {held:.1%} |", flush=True)


if __name__ == "__main__":
    main()
