"""Counts, means and scores over pairs of games, with their 95% intervals.

The games of a pair are not independent. An opening that decides the game gives each agent one win,
and one that suits an agent's style gives it both. So a pair is one draw from five outcomes, 0 to 2
points in halves, and nothing is assumed about their probabilities: the pentanomial model.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, ClassVar, NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Ints
from omega_env._utils.results import Result, plain

Z = NormalDist().inv_cdf(0.975)  # standard errors on each side of a 95% interval

_SCORES = np.linspace(0, 1, 5)
_BISECTIONS = 40
#: Half a win and half a loss, which keep a clean sweep's Elo finite, at the arena's own figure.
_PRIOR = np.array([0.25, 0, 0, 0, 0.25])


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def to_dict(self) -> dict[str, float | None]:
        """`value`, `low` and `high`, to four decimal places. An infinite end is None."""
        return {key: plain(number) for key, number in self._asdict().items()}

    def columns(self, name: str) -> dict[str, float]:
        """For a row of a table: `NAME`, `NAME_low` and `NAME_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def __neg__(self) -> "Estimate":
        return Estimate(0 - self.value, 0 - self.high, 0 - self.low)  # so that no zero has a sign


def effective_count(units: Ints) -> float:
    """How many independent games these are worth, if those in one unit are taken to go alike.

    It is Kish's effective sample size: the number of games if each is a unit of its own, and
    the number of units if all are of one size.
    """
    sizes = np.unique(units, return_counts=True)[1]
    return len(units) ** 2 / int((sizes**2).sum()) if len(units) else 0.0


def proportion(count: int, total: int, effective: float | None = None) -> Estimate:
    """With Wilson's interval for `effective` trials, which stays honest at none and at all."""
    if not total:
        return Estimate(0.0, 0.0, 1.0)
    rate, trials = count / total, effective or total
    centre = (rate * trials + Z**2 / 2) / (trials + Z**2)
    reach = Z * math.sqrt(rate * (1 - rate) * trials + Z**2 / 4) / (trials + Z**2)
    low, high = centre - reach if count else 0.0, centre + reach if count < total else 1.0
    return Estimate(rate, low, high)


def mean(values: Array, effective: float | None = None) -> Estimate | None:
    """None for values that are worth fewer than two independent ones, and so show no spread."""
    trials = effective or len(values)
    if trials < 2:
        return None
    centre, reach = float(values.mean()), Z * float(values.std()) / math.sqrt(trials - 1)
    return Estimate(centre, centre - reach, centre + reach)


def interval_end(is_rejected: Callable[[float], bool], inside: float, edge: float) -> float:
    """The value nearest to `edge` that a test does not reject, found by bisection."""
    if not is_rejected(edge):
        return edge
    while abs(edge - inside) > 1e-13:
        middle = (inside + edge) / 2
        inside, edge = (inside, middle) if is_rejected(middle) else (middle, edge)
    return inside


@dataclass(frozen=True)
class Tally(Result):
    """Wins, draws (also at a turn limit) and losses (also by forfeit).

    The intervals are those of `effective_games` independent games, which is less than `games` if
    some repeat others. None means `games`.
    """

    wins: int
    draws: int
    losses: int
    effective_games: float | None = field(default=None, kw_only=True, compare=False, repr=False)

    _json_keys: ClassVar[tuple[str, ...]] = ("games", "wins", "draws", "losses")

    @property
    def games(self) -> int:
        """Wins, draws and losses together."""
        return self.wins + self.draws + self.losses

    @property
    def win_rate(self) -> float:
        """The share of the games that were won."""
        return self.share(self.wins).value

    @property
    def win_interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of `win_rate`."""
        return self.share(self.wins)[1:]

    def share(self, count: int) -> Estimate:
        """The rate of `count` of these games, as in `tally.share(tally.draws)`."""
        return proportion(count, self.games, self.effective_games)

    def to_dict(self) -> dict[str, Any]:
        """The counts, with a rate and an interval for each."""
        fields = super().to_dict()
        fields["effective_games"] = round(self.effective_games or self.games, 1)
        for kind, count in (("win", self.wins), ("draw", self.draws), ("loss", self.losses)):
            rate, *interval = self.share(count).to_dict().values()
            fields |= {f"{kind}_rate": rate, f"{kind}_interval": interval}
        return fields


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
class PairTally(Result):
    """`counts` of the distinct pairs of games that gave an agent 0, ½, 1, 1½ and 2 points.

    The pairs that repeated an earlier one move for move are only in `repeats`.
    """

    counts: tuple[int, ...]
    repeats: int = 0

    _json_keys = ("pairs", "counts", "repeats", "score", "elo")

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
