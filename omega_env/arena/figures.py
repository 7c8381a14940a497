"""Counts and means, with their 95% intervals."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from omega_env.arrays import Array, Ints

#: Standard errors on each side of a 95% interval.
Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def to_dict(self) -> dict[str, float | None]:
        """`value`, `low` and `high`, to four decimal places. An infinite end is None."""
        named = self._asdict().items()
        return {key: round(number, 4) if math.isfinite(number) else None for key, number in named}


def effective_count(units: Ints) -> float:
    """How many independent games these are worth, if those in one unit are taken to go alike.

    It is Kish's effective sample size: the number of games if each is a unit of its own, and
    the number of units if all are of one size.
    """
    sizes = np.unique(units, return_counts=True)[1]
    return len(units) ** 2 / int((sizes**2).sum()) if len(units) else 0.0


def proportion(count: int, total: int, effective: float | None = None) -> Estimate:
    """With Wilson's interval, which stays honest at none and at all.

    The interval is that of `effective` independent trials, by default `total`.
    """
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
class Tally:
    """Wins, draws and losses.

    Attributes:
        wins: Games won.
        draws: Games drawn, or stopped at a turn limit.
        losses: Games lost, forfeits included.
        effective_games: The independent games that these are worth, from which the intervals
            come. It is less than `games` if some repeat others. None means `games`.
    """

    wins: int
    draws: int
    losses: int
    effective_games: float | None = field(default=None, kw_only=True, compare=False, repr=False)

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
        _, low, high = self.share(self.wins)
        return low, high

    def share(self, count: int) -> Estimate:
        """The rate of `count` of these games, as in `tally.share(tally.draws)`."""
        return proportion(count, self.games, self.effective_games)

    def to_dict(self) -> dict[str, Any]:
        """The counts, with a rate and an interval for each."""
        fields: dict[str, Any] = {
            "games": self.games,
            "wins": self.wins,
            "draws": self.draws,
            "losses": self.losses,
            "effective_games": round(self.effective_games or self.games, 1),
        }
        for kind, count in (("win", self.wins), ("draw", self.draws), ("loss", self.losses)):
            rate, *interval = self.share(count).to_dict().values()
            fields |= {f"{kind}_rate": rate, f"{kind}_interval": interval}
        return fields
