"""Counts and means, with their 95% intervals."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

from omega_env.arrays import Array

#: Standard errors on each side of a 95% interval.
Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def to_dict(self) -> dict[str, float]:
        return {key: round(number, 4) for key, number in self._asdict().items()}


def proportion(count: int, total: int) -> Estimate:
    """With Wilson's interval, which stays honest at none and at all."""
    if not total:
        return Estimate(0.0, 0.0, 1.0)
    centre = (count + Z**2 / 2) / (total + Z**2)
    reach = Z * math.sqrt(count * (total - count) / total + Z**2 / 4) / (total + Z**2)
    low, high = centre - reach if count else 0.0, centre + reach if count < total else 1.0
    return Estimate(count / total, low, high)


def mean(values: Array) -> Estimate | None:
    """None for fewer than two values, which show no spread."""
    if len(values) < 2:
        return None
    centre, reach = float(values.mean()), Z * float(values.std(ddof=1)) / math.sqrt(len(values))
    return Estimate(centre, centre - reach, centre + reach)


@dataclass(frozen=True)
class Tally:
    wins: int
    draws: int
    losses: int

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def win_rate(self) -> float:
        return proportion(self.wins, self.games).value

    @property
    def win_interval(self) -> tuple[float, float]:
        _, low, high = proportion(self.wins, self.games)
        return low, high

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "games": self.games,
            "wins": self.wins,
            "draws": self.draws,
            "losses": self.losses,
        }
        for kind, count in (("win", self.wins), ("draw", self.draws), ("loss", self.losses)):
            rate, *interval = proportion(count, self.games).to_dict().values()
            fields |= {f"{kind}_rate": rate, f"{kind}_interval": interval}
        return fields
