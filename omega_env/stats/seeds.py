"""Figures over the scores of a few seeds, with intervals that hold for as few as three.

The interquartile mean and the probability of improvement follow Agarwal et al., "Deep
Reinforcement Learning at the Edge of the Statistical Precipice" (2021). Their percentile bootstrap
pools many tasks. On one task and three seeds it cannot reach past the scores themselves, and
misses one time in four. So here the bootstrap gives the standard error, and Student's t the width.
"""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.results import Result, plain
from omega_env.stats.intervals import Estimate, Z, interval_end

MAX_SEEDS = 1000

_ERROR_RATE = 0.05
_RESAMPLES = 2000
_RATING_VARIANCE = (800 / math.log(10)) ** 2  # of what one even game says


@dataclass(frozen=True)
class Difference(Result):
    """How the seeds of the setting that is `ahead` stand to those of the one `behind`.

    `lead` is the difference of their interquartile means, and `improvement` the probability that a
    run of the first scores more than a run of the second.
    """

    ahead: str
    behind: str
    lead: Estimate
    improvement: Estimate

    _json_keys = ("ahead", "behind", "lead")

    @property
    def is_clear(self) -> bool:
        """Whether the interval of the lead lies wholly above zero."""
        return self.lead.low > 0

    def to_dict(self) -> dict[str, Any]:
        renamed = {"probability_of_improvement": plain(self.improvement), "clear": self.is_clear}
        return super().to_dict() | renamed


class _Summary(NamedTuple):
    centre: float
    variance: float  # of the centre; infinite for one seed
    freedom: int


def interquartile_mean(
    scores: Sequence[float], games: int | None = None, *, ratings: bool = False
) -> Estimate:
    """The mean of the middle half of the seeds' scores, with a 95% bootstrap interval.

    Scores are from 0 to 1, unless they are `ratings`. With up to three, none is left out, and with
    one the interval is the whole range. Given the `games` behind each score, seeds that happen to
    agree are not taken to be surer than so many games allow.
    """
    estimate = _with_interval(*_summarise(scores, games, ratings))
    return estimate if ratings else _clipped(estimate, 0.0, 1.0)


def probability_of_improvement(scores: Sequence[float], others: Sequence[float]) -> Estimate:
    """The chance that a run like `scores` beats one like `others`, a tie counting half.

    The 95% interval inverts a score test with Hanley and McNeil's variance. Unlike a bootstrap
    interval, it keeps its width when every seed of one beats every seed of the other.
    """
    signs = np.sign(np.subtract.outer(_checked(scores, True), _checked(others, True)))
    seen, more_seeds = float(signs.mean() + 1) / 2, sum(signs.shape) / 2 - 1

    def is_rejected(chance: float) -> bool:
        shared = (1 - chance) / (2 - chance) + chance / (1 + chance)
        variance = chance * (1 - chance) * (1 + more_seeds * shared) / signs.size
        return abs(seen - chance) - 0.5 / signs.size > Z * math.sqrt(variance)

    return Estimate(seen, *(interval_end(is_rejected, seen, edge) for edge in (0.0, 1.0)))


def compare_scores(
    settings: Mapping[str, Sequence[float]], games: int | None = None, *, ratings: bool = False
) -> list[Difference]:
    """A `Difference` for every two settings, starting with the pairs of the best.

    `settings` has the seeds' scores by name, and the rest is as for `interquartile_mean`. The
    intervals of the leads hold all together 95% of the time, so more settings make each wider.
    """
    summaries = {name: _summarise(scores, games, ratings) for name, scores in settings.items()}
    ranked = sorted(summaries, key=lambda name: -summaries[name].centre)
    pairs = list(itertools.combinations(ranked, 2))
    differences = []
    for ahead, behind in pairs:
        both = first, second = summaries[ahead], summaries[behind]
        variance, freedom = first.variance + second.variance, 1.0
        if 0 < variance < math.inf:  # Welch's degrees of freedom
            freedom = variance**2 / sum(one.variance**2 / one.freedom for one in both)
        lead = _with_interval(first.centre - second.centre, variance, freedom, len(pairs))
        lead = lead if ratings else _clipped(lead, -1.0, 1.0)
        improvement = probability_of_improvement(settings[ahead], settings[behind])
        differences.append(Difference(ahead, behind, lead, improvement))
    return differences


def _clipped(estimate: Estimate, least: float, most: float) -> Estimate:
    return Estimate(estimate.value, max(estimate.low, least), min(estimate.high, most))


def _with_interval(centre: float, variance: float, freedom: float, intervals: int = 1) -> Estimate:
    reach = _student_t(max(freedom, 1), 1 - _ERROR_RATE / intervals) * math.sqrt(variance)
    return Estimate(centre, centre - reach, centre + reach)


@functools.lru_cache(maxsize=1024)
def _student_t(freedom: float, coverage: float) -> float:
    """The bound on |t|. With t = √freedom · tan(angle), the angle's density is a power of cos."""
    angles = math.pi / 2 * np.sin(np.linspace(0, math.pi / 2, 20_001))  # closest in the tail
    mass = np.cumsum(np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1) * np.diff(angles))
    return math.sqrt(freedom) * math.tan(np.interp(coverage * mass[-1], mass, angles[1:]))


def _summarise(scores: Sequence[float], games: int | None, ratings: bool) -> _Summary:
    values = np.sort(_checked(scores, ratings))
    seeds, centre = len(values), float(_middle(values).mean())
    if seeds == 1:
        return _Summary(centre, math.inf, 0)
    variance = float((_resamples(seeds) @ (values - centre)).var()) * seeds / (seeds - 1)
    if games is not None:
        played = whole_number("games", games, 1) * seeds
        share = (centre * played + 1) / (played + 2)
        of_one_game = _RATING_VARIANCE if ratings else share * (1 - share)
        variance = max(variance, of_one_game / played)
    return _Summary(centre, variance, seeds - 1)


@functools.lru_cache(maxsize=8)
def _resamples(seeds: int) -> Array:
    """The weight of each score, from the lowest up, in each resample's interquartile mean.

    The draws are fixed, so that the same scores always give the same interval.
    """
    kept = _middle(np.sort(np.random.default_rng(0).integers(seeds, size=(_RESAMPLES, seeds))))
    return np.array([np.bincount(drawn, minlength=seeds) / len(drawn) for drawn in kept])


def _middle(ordered: Array) -> Array:
    count = ordered.shape[-1]
    return ordered[..., count // 4 : count - count // 4]


def _checked(scores: Sequence[float], ratings: bool = False) -> Array:
    values = np.asarray(scores)
    is_list = values.ndim == 1 and values.dtype.kind in "iuf" and 0 < len(values) <= MAX_SEEDS
    if not is_list or not (np.isfinite(values) if ratings else (values >= 0) & (values <= 1)).all():
        kind = "finite numbers" if ratings else "numbers from 0 to 1"
        raise InputError(f"scores must be a list of 1 to {MAX_SEEDS:,} {kind}")
    return values.astype(float)
