"""An agent's rating, from its results against opponents whose ratings are fixed.

The model is the arena's: each seat wins with odds of 10^(rating / 400), and a draw shares the
win. Only one rating is unknown, so every whole number in a wide range is simply tried.
"""

import math
from collections.abc import Mapping

import numpy as np

from omega_env.arena.figures import Estimate, Tally, Z
from omega_env.arrays import Array

_REACH = 3000  # beyond the opponents; no number of games that is allowed can show a wider gap

#: The agent's results against a table of one opponent, by that opponent's rating.
Results = Mapping[int, Tally]


def fit_rating(results: Results, players: int) -> Estimate:
    """The rating that expects the points that were won, with those that could have won them.

    For one opponent this is Wilson's interval. After a clean sweep, one end is infinite.
    """
    ratings = np.arange(min(results) - _REACH, max(results) + _REACH)
    chances = _chances(ratings, results, players)
    games, points = _games_and_points(results, players)
    variance = (chances * (1 - chances)) @ games * _steadiness(results, players)
    expected, won, played = chances @ games, points.sum(), games.sum()
    # A quarter of a point keeps the figure finite after a sweep.
    rating = ratings[np.abs(expected - np.clip(won, 0.25, played - 0.25)).argmin()]
    plausible = np.append(ratings[(expected - won) ** 2 <= Z**2 * variance], rating)
    tallies = results.values()
    return Estimate(
        float(rating),
        -math.inf if all(one.losses == one.games for one in tallies) else float(plausible.min()),
        math.inf if all(one.wins == one.games for one in tallies) else float(plausible.max()),
    )


def likely_level(results: Results, players: int, top: int) -> tuple[float, float]:
    """The mean and the standard deviation of the rating, if it lies between 0 and `top`."""
    ratings = np.arange(top + 1)
    chances = _chances(ratings, results, players)
    games, points = _games_and_points(results, players)
    log_likelihood = np.log(chances) @ points + np.log1p(-chances) @ (games - points)
    weights = np.exp(log_likelihood - log_likelihood.max())
    mean = np.average(ratings, weights=weights)
    return float(mean), math.sqrt(np.average((ratings - mean) ** 2, weights=weights))


def _chances(ratings: Array, results: Results, players: int) -> Array:
    """(rating, opponent): the share of the wins that an agent with that rating expects."""
    deficits = (np.array(list(results)) - ratings[:, None]).clip(-_REACH, _REACH)
    chances: Array = 1 / (1 + (players - 1) * 10 ** (deficits / 400))
    return chances


def _games_and_points(results: Results, players: int) -> tuple[Array, Array]:
    """By opponent. Games that repeat others count for less."""
    games = np.array([tally.effective_games or tally.games for tally in results.values()], float)
    shares = [(tally.wins + tally.draws / players) / tally.games for tally in results.values()]
    return games, games * shares


def _steadiness(results: Results, players: int) -> float:
    """The variance of the points, over what it would be with no draws."""
    even = 1 / players
    without_draws = 0.0
    for tally in results.values():  # with one even game more, so that it is never 0
        share = (tally.wins + (tally.draws + 1) * even) / (tally.games + 1)
        without_draws += (tally.games + 1) * share * (1 - share)
    draws = sum(tally.draws for tally in results.values())
    return 1 - draws * even * (1 - even) / without_draws
