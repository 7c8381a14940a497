import math

import numpy as np
import pytest

from omega_env.arena import Tally
from omega_env.stats.elo import fit_rating, likely_level
from omega_env.stats.intervals import elo_of


@pytest.mark.parametrize("wins", [1, 30, 50, 99])
def test_against_one_rung_it_is_wilsons_interval_on_elos_scale(wins):
    tally = Tally(wins, 0, 100 - wins)
    expected = [1000 + elo_of(share) for share in tally.share(wins)]
    assert fit_rating({1000: tally}, 2) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("players", [2, 3, 4])
def test_an_even_share_of_the_wins_is_the_rungs_own_rating(players):
    assert fit_rating({700: Tally(100, 60, 100 * (players - 1))}, players).value == 700


def test_a_clean_sweep_gives_only_a_bound():
    value, low, high = fit_rating({500: Tally(400, 0, 0)}, 2)
    assert (low, high) == (pytest.approx(500 + elo_of(400 / 403.84), abs=1), math.inf)
    assert low < value < math.inf
    assert fit_rating({0: Tally(0, 0, 12), 900: Tally(0, 0, 12)}, 2).low == -math.inf


def test_repeated_games_widen_the_interval():
    repeated = fit_rating({0: Tally(100, 0, 100, effective_games=2)}, 2)
    assert repeated == fit_rating({0: Tally(1, 0, 1)}, 2)


@pytest.mark.parametrize(("players", "draws"), [(2, 0), (2, 0.4), (3, 0), (4, 0.1)])
def test_intervals_hold_the_true_rating_95_times_in_100(players, draws):
    rng, held = np.random.default_rng(0), 0
    for _ in range(600):
        results = {}
        for rung in (850, 1000, 1150):
            share = 1 / (1 + (players - 1) * 10 ** ((rung - 1030) / 400))
            wins = share - draws / players
            results[rung] = Tally(*rng.multinomial(60, [wins, draws, 1 - wins - draws]).tolist())
        _, low, high = fit_rating(results, players)
        held += low <= 1030 <= high
    assert 0.925 < held / 600 < 0.975


def test_a_sweep_halves_the_range_that_is_left():
    level, doubt = likely_level({4000: Tally(12, 0, 0)}, 2, 8000)
    assert 6000 < level < 6400
    assert 900 < doubt < 1200
