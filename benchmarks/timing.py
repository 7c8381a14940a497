"""Timing rivals in turn, so that a change in the machine's speed touches them alike."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

#: Does some work and returns how many units of it.
Work = Callable[[], int]


class Comparison(NamedTuple):
    work: str
    peer: str
    ours: Work
    theirs: Work
    target: float  # for our rate over the peer's


class Result(NamedTuple):
    work: str
    peer: str
    ours: float
    theirs: float
    target: float

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


def _rate(work: Work, seconds: float) -> float:
    units, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < seconds:
        units += work()
    return units / elapsed


def median_rates(works: Sequence[Work], rounds: int, seconds: float = 0.3) -> list[float]:
    """Units a second for each, after one untimed call that compiles."""
    for work in works:
        work()
    rates = [[_rate(work, seconds) for work in works] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*rates, strict=True)]


def measure(comparison: Comparison, rounds: int) -> Result:
    ours, theirs = median_rates([comparison.ours, comparison.theirs], rounds)
    return Result(comparison.work, comparison.peer, ours, theirs, comparison.target)


def short(rate: float) -> str:
    if rate < 999.5:
        return f"{rate:.3g}"
    return f"{rate / 1e6:.3g}M" if rate >= 999_500 else f"{rate / 1e3:.3g}k"
