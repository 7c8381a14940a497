"""Chi-squared checks of seeded samples. A fair sample fails about once in a thousand seeds."""

import math
from collections import Counter


def _assert_plausible(statistic, kinds):
    freedom = kinds - 1
    assert freedom > 0
    assert statistic < freedom + 5 * math.sqrt(2 * freedom) + 3


def assert_uniform(sample, outcomes):
    counts = Counter(sample)
    assert set(counts) == set(outcomes)
    expected = counts.total() / len(counts)
    _assert_plausible(sum((n - expected) ** 2 / expected for n in counts.values()), len(counts))


def assert_alike(one, other):
    """Two samples of one size come from one distribution."""
    a, b = Counter(one), Counter(other)
    assert a.total() == b.total()
    _assert_plausible(sum((a[key] - b[key]) ** 2 / (a[key] + b[key]) for key in a | b), len(a | b))
