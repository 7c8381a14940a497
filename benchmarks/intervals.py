"""How often the 95% intervals of `omega compare` miss: python -m benchmarks.intervals"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy import stats

from omega_env._utils.arrays import Array
from omega_env.analysis import compare_scores, interquartile_mean

GAMES = 400

#: How the true win rates of a setting's seeds may be spread.
SPREADS: dict[str, Callable[[np.random.Generator, tuple[int, ...]], Array]] = {
    "normal": lambda rng, size: rng.normal(0.5, 0.06, size),
    "skewed": lambda rng, size: 0.8 - rng.gamma(2, 0.04, size),
    "one in five fails": lambda rng, size: np.where(
        rng.random(size) < 0.2, rng.normal(0.25, 0.03, size), rng.normal(0.65, 0.04, size)
    ),
}


def experiments(
    spread: str, seeds: int, leads: Sequence[float], trials: int
) -> Iterator[dict[str, list[float]]]:
    """For each trial, the scores of settings `a`, `b` and so on, which have these true leads."""
    rng = np.random.default_rng(1000)
    rates = SPREADS[spread](rng, (trials, len(leads), seeds)) + np.array(leads)[:, None]
    for scores in rng.binomial(GAMES, rates.clip(0, 1)) / GAMES:
        yield dict(zip("abcd", scores.tolist(), strict=False))


def score_misses(spread: str, seeds: int, trials: int) -> float:
    """The share of trials in which a setting's interval misses its true interquartile mean."""
    truth = stats.trim_mean(SPREADS[spread](np.random.default_rng(0), (200_000,)), 0.25)
    found = (interquartile_mean(one["a"], GAMES) for one in experiments(spread, seeds, [0], trials))
    return sum(not low <= truth <= high for _, low, high in found) / trials


def lead_misses(spread: str, seeds: int, lead: float, trials: int) -> float:
    """The same for the lead. Without one, a miss is a false claim that a setting is better."""
    misses = 0
    for scores in experiments(spread, seeds, [lead, 0], trials):
        [pair] = compare_scores(scores, GAMES)
        misses += not pair.lead.low <= (lead if pair.ahead == "a" else -lead) <= pair.lead.high
    return misses / trials


def main(trials: int = 2000) -> None:
    print("| Spread of seeds | Seeds | Score | Lead of 0 | Lead of 10 points |")
    print("| --- | --- | --- | --- | --- |")
    for spread in SPREADS:
        for seeds in (3, 5, 10):
            rates = [score_misses(spread, seeds, trials)]
            rates += [lead_misses(spread, seeds, lead, trials) for lead in (0, 0.1)]
            print(f"| {spread} | {seeds} | {' | '.join(f'{rate:.1%}' for rate in rates)} |")


if __name__ == "__main__":
    main()
