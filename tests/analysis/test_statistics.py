import numpy as np
import pytest
from scipy import stats

from benchmarks.intervals import GAMES, SPREADS, experiments, lead_misses, score_misses
from omega_env import InputError
from omega_env.analysis import compare_scores, interquartile_mean, probability_of_improvement

TRIALS = 1000


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [3, 5, 10])
@pytest.mark.parametrize("spread", SPREADS)
def test_intervals_miss_about_as_often_as_they_claim(spread, seeds):
    assert 0.005 <= score_misses(spread, seeds, TRIALS) <= 0.065
    for lead in (0, 0.1):
        assert 0.005 <= lead_misses(spread, seeds, lead, TRIALS) <= 0.065


def test_more_equal_settings_make_no_more_false_claims():
    trials = (compare_scores(scores, GAMES) for scores in experiments("normal", 3, [0] * 3, TRIALS))
    assert 0.005 <= np.mean([any(pair.is_clear for pair in pairs) for pairs in trials]) <= 0.06


def test_three_seeds_find_a_large_lead():
    found = [
        compare_scores(scores, GAMES)[0] for scores in experiments("normal", 3, [0.25, 0], 200)
    ]
    assert np.mean([pair.is_clear and pair.ahead == "a" for pair in found]) > 0.8


@pytest.mark.parametrize("seeds", [3, 10])
@pytest.mark.parametrize("lead", [0, 0.1])
def test_the_interval_of_an_improvement_misses_no_more_often_than_it_claims(seeds, lead):
    truth = stats.norm.cdf(lead / np.sqrt(2 * (0.06**2 + 0.24 / GAMES)))
    trials = experiments("normal", seeds, [lead, 0], TRIALS)
    found = [probability_of_improvement(scores["a"], scores["b"]) for scores in trials]
    assert np.mean([not low <= truth <= high for _, low, high in found]) <= 0.06
    assert np.mean([value for value, _, _ in found]) == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize("seeds", range(1, 10))
def test_the_values_are_the_standard_ones(seeds):
    scores, others = np.random.default_rng(seeds).integers(5, size=(2, seeds)) / 4
    assert interquartile_mean(scores).value == pytest.approx(stats.trim_mean(scores, 0.25))
    wins = stats.mannwhitneyu(scores, others).statistic
    assert probability_of_improvement(scores, others).value == pytest.approx(wins / seeds**2)


def test_one_seed_proves_nothing():
    assert interquartile_mean([0.9]) == (0.9, 0, 1)
    assert not compare_scores({"a": [1.0], "b": [0.0, 0.0, 0.0]})[0].is_clear


def test_seeds_that_agree_by_luck_are_no_surer_than_their_games():
    assert not compare_scores({"a": [1.0] * 3, "b": [0.99] * 3}, games=100)[0].is_clear


@pytest.mark.parametrize("scores", [[], [1.5], [np.nan], ["a"], 0.5, [[0.5]], None, [0.5] * 1001])
def test_bad_scores_are_refused(scores):
    with pytest.raises(InputError, match="scores must be"):
        interquartile_mean(scores)
