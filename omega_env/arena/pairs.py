"""Figures whose unit is a pair: two games from one opening, with the seats exchanged.

The two are not independent. An opening that decides the game gives each agent one win, and one
that suits an agent's style gives it both. So a pair is one draw from five outcomes, 0 to 2 points
in halves, and nothing is assumed about their probabilities: the pentanomial model.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env.arena.figures import Estimate, Z, interval_end
from omega_env.arrays import Array

_SCORES = np.linspace(0, 1, 5)
_BISECTIONS = 40

#: Half a win and half a loss, which keep a clean sweep's Elo finite, at the arena's own figure.
_PRIOR = np.array([0.25, 0, 0, 0, 0.25])


def score_of(elo: float) -> float:
    """The share of the points that an agent expects when it is `elo` ahead."""
    return 1 / (1 + math.pow(10, -elo / 400))


def elo_of(score: float) -> float:
    return 400 * math.log10(score / (1 - score))


def log_likelihood(counts: Array, score: float) -> Array:
    """How far the likeliest probabilities with the mean `score` fall below the likeliest of all.

    `counts` has the shape (..., 5). Those probabilities are proportional to
    `counts / (1 + slope * (outcome - score))`, for the slope that makes this the smallest.
    """
    gaps = _SCORES - score
    weights = counts * gaps
    # Every probability stays positive for slopes within `reach` of the first one.
    reach = (1 / score + 1 / (1 - score)) / 2
    slope = np.full(counts.shape[:-1], 1 / score - reach)
    for _ in range(_BISECTIONS):
        reach /= 2
        gradient = (weights / (1 + np.multiply.outer(slope, gaps))) @ np.ones(5)
        slope += np.copysign(reach, gradient)
    fall: Array = -(counts * np.log1p(np.multiply.outer(slope, gaps))).sum(axis=-1)
    return fall


def _mean_score(counts: Array) -> Estimate:
    """With the interval of the scores that a likelihood-ratio test would not reject."""
    centre = float(counts @ _SCORES / counts.sum())

    def is_rejected(score: float) -> bool:
        return -2 * float(log_likelihood(counts, score)) > Z**2

    inside = min(max(centre, 1e-12), 1 - 1e-12)
    low, high = (interval_end(is_rejected, inside, edge) for edge in (1e-12, 1 - 1e-12))
    return Estimate(centre, min(centre, low), max(centre, high))


@dataclass(frozen=True)
class PairTally:
    """An agent's results in pairs of games.

    Attributes:
        counts: How many distinct pairs gave it 0, ½, 1, 1½ and 2 points. A draw is half a point.
        repeats: Pairs that repeated an earlier one move for move, and so are not in `counts`.
    """

    counts: tuple[int, ...]
    repeats: int = 0

    @property
    def pairs(self) -> int:
        """The number of distinct pairs."""
        return sum(self.counts)

    @property
    def score(self) -> Estimate:
        """The share of the points, with its 95% interval."""
        return _mean_score(np.array(self.counts))

    @property
    def elo(self) -> Estimate:
        """The lead on Elo's scale, with its 95% interval. A clean sweep leaves one end infinite."""
        lead, low, high = map(elo_of, _mean_score(self.counts + _PRIOR))
        has_scored, has_conceded = any(self.counts[1:]), any(self.counts[:-1])
        return Estimate(lead, low if has_scored else -math.inf, high if has_conceded else math.inf)

    def to_dict(self) -> dict[str, Any]:
        """What `omega eval --json` prints under `pairs`."""
        counts = {"pairs": self.pairs, "counts": list(self.counts), "repeats": self.repeats}
        return {**counts, "score": self.score.to_dict(), "elo": self.elo.to_dict()}
