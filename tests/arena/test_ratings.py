import itertools
import math

import numpy as np
import pytest
from scipy.stats import binomtest

from omega_env import make_game
from omega_env.arena import play_arena
from omega_env.stats.elo import fit_ratings
from omega_env.stats.intervals import proportion

TRUE = np.array([0.0, -250.0, -100.0, 80.0, 300.0])


def simulate(rng, players, games, draws=0.0):
    """Games in which each seat's expected share of the win is what its rating says."""
    seatings = np.repeat(list(itertools.combinations(range(len(TRUE)), players)), games, axis=0)
    odds = 10 ** (TRUE[seatings] / 400)
    chances = odds / odds.sum(axis=1, keepdims=True)
    drawn = draws * players * chances.min(axis=1, keepdims=True)
    kinds = rng.multinomial(1, np.hstack([chances - drawn / players, drawn]))
    return seatings, kinds[:, :-1] + kinds[:, -1:] / players


def duel(wins, draws, losses):
    shares = [[0, 1]] * wins + [[0.5, 0.5]] * draws + [[1, 0]] * losses
    return fit_ratings(np.tile([0, 1], (len(shares), 1)), np.array(shares, float), anchor=0)[1]


@pytest.mark.slow
@pytest.mark.parametrize(("players", "draws"), [(2, 0), (2, 0.7), (3, 0), (4, 0)])
def test_ratings_are_unbiased_and_intervals_cover_as_often_as_they_claim(players, draws):
    rng = np.random.default_rng(players)
    fits = np.array([fit_ratings(*simulate(rng, players, 60, draws), 0) for _ in range(150)])
    value, low, high = fits[:, 1:].transpose(2, 0, 1)
    assert np.abs(value.mean(axis=0) - TRUE[1:]).max() < 20
    assert 0.92 < np.mean((low <= TRUE[1:]) & (TRUE[1:] <= high)) < 0.98


@pytest.mark.parametrize("record", [(75, 0, 25), (10, 80, 10), (100, 0, 0), (0, 0, 1), (0, 9, 0)])
def test_two_agents_get_the_closed_form_and_a_finite_interval(record):
    wins, draws, losses = record
    rating = duel(*record)
    odds = (wins + draws / 2 + 0.5) / (losses + draws / 2 + 0.5)
    assert rating.value == pytest.approx(400 * math.log10(odds), abs=0.01)
    assert -2000 < rating.low < rating.value < rating.high < 2000


def test_a_ladder_of_clean_sweeps_is_finite_and_in_order():
    seatings = np.repeat(list(itertools.combinations(range(8), 2)), 1000, axis=0)
    ratings = fit_ratings(seatings, np.tile([0.0, 1.0], (len(seatings), 1)), anchor=0)
    assert np.isfinite(ratings).all()
    assert np.diff([rating.value for rating in ratings]).min() > 1000


def test_the_anchor_only_shifts_the_ratings():
    games = simulate(np.random.default_rng(0), 3, 30)
    first, last = (np.array(fit_ratings(*games, anchor))[:, 0] for anchor in (0, 4))
    assert last == pytest.approx(first - first[4], abs=0.01)


def test_twenty_copies_of_one_agent_show_no_climb():
    result = play_arena(make_game("omega", size=3), ["greedy"] * 20, games=20)
    ratings = np.array([result.ratings[name].value for name in result.agents])
    assert len(set(result.agents)) == 20
    assert abs(np.polyfit(range(20), ratings, 1)[0]) < 2  # points per copy; chance gives 0.7
    assert ratings.std() < 30  # chance gives 17


@pytest.mark.parametrize(("count", "total"), [(0, 10), (100, 100), (37, 200), (1, 1)])
def test_win_intervals_are_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert proportion(count, total) == pytest.approx((count / total, *expected))
