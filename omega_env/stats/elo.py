"""Elo-scale ratings: of a whole field at once, and of one agent against fixed opponents.

The model is Luce's: each seat wins with odds of 10^(rating / 400), which for two players is
Bradley and Terry's. A draw shares the win. Firth's penalty keeps a clean sweep finite without
dragging distant agents together, as virtual draws between every pair would.
"""

import math
from collections.abc import Mapping

import numpy as np

from omega_env._utils.arrays import Array, Ints
from omega_env.stats.intervals import Estimate, Tally, Z, effective_count

_POINTS = 400 / math.log(10)  # for one unit of log odds
_RIDGE = 1e-10  # keeps the information invertible at extreme strengths
_MOST_STEPS = 1000
_REACH = 3000  # beyond the opponents; no number of games that is allowed can show a wider gap

Results = Mapping[int, Tally]  # against a table of one opponent, by that opponent's rating


def fit_ratings(
    seatings: Ints, shares: Array, anchor: int, units: Ints | None = None
) -> list[Estimate]:
    """Each agent's rating above the anchor's, from the agent and the share of the win in each
    seat of each game. Games must link every agent to the anchor. Those with one number
    in `units` are not independent, and together weigh as `effective_count` says."""
    model = _LuceModel(seatings, shares, anchor, units)
    strengths = model.fit()
    errors = np.insert(model.standard_errors(strengths), anchor, 0) * _POINTS
    ratings = np.insert(strengths, anchor, 0) * _POINTS
    return [
        Estimate(rating, rating - Z * error, rating + Z * error)
        for rating, error in zip(ratings.tolist(), errors.tolist(), strict=True)
    ]


class _LuceModel:
    """The games summed for each set of agents, whatever their seats."""

    def __init__(self, seatings: Ints, shares: Array, anchor: int, units: Ints | None) -> None:
        order = np.argsort(seatings, axis=1, kind="stable")
        shares = np.take_along_axis(shares, order, axis=1)
        tables, table_of = np.unique(np.sort(seatings, axis=1), axis=0, return_inverse=True)
        table_of = table_of.ravel()
        sizes = np.bincount(table_of)
        self.games = sizes.astype(float)
        if units is not None:
            by_table = np.split(units[np.argsort(table_of)], sizes.cumsum()[:-1])
            self.games[:] = list(map(effective_count, by_table))
        weights = (self.games / sizes)[table_of]
        self.won = np.stack([np.bincount(table_of, weights * share) for share in shares.T], axis=1)
        self.shared = np.bincount(table_of, weights * (1 - (shares**2).sum(axis=1)))
        #: (table, seat, agent): 1 where the agent has the seat. The anchor has no column.
        self.design = np.delete(np.eye(seatings.max() + 1), anchor, axis=1)[tables]

    def fit(self) -> Array:
        """The strengths that maximise the penalised likelihood, by Fisher's scoring."""
        strengths = np.zeros(self.design.shape[-1])
        for _ in range(_MOST_STEPS):
            chances = self._chances(strengths)
            inverse = np.linalg.inv(self._information(chances, self.games))
            spread = self.design @ inverse @ self.design.mT
            leverage = np.einsum("tss->ts", spread) - 2 * np.einsum("tsr,tr->ts", spread, chances)
            leverage -= (chances * leverage).sum(axis=1, keepdims=True)
            slopes = self.won - self.games[:, None] * chances * (1 - leverage / 2)
            step = inverse @ np.einsum("ts,tsa->a", slopes, self.design)
            size = np.abs(step).max()
            if size < 1e-9:
                break
            # Where games are few, the penalty bends the likelihood, and a whole step overshoots.
            strengths += step / 2 / max(size, 1)
        return strengths

    def standard_errors(self, strengths: Array) -> Array:
        """The sandwich estimate, since games that are often drawn vary less than the model says."""
        chances = self._chances(strengths)
        seen = (self.won + 1 / self.won.shape[1]) / (self.games + 1)[:, None]
        variation = 1 - self.shared / ((self.games + 1) * (1 - (seen**2).sum(axis=1)))
        inverse = np.linalg.inv(self._information(chances, self.games))
        covariance = inverse @ self._information(chances, self.games * variation) @ inverse
        errors: Array = np.sqrt(np.diag(covariance))
        return errors

    def _chances(self, strengths: Array) -> Array:
        by_seat = self.design @ strengths
        chances: Array = np.exp(by_seat - np.logaddexp.reduce(by_seat, axis=1, keepdims=True))
        return chances

    def _information(self, chances: Array, weights: Array) -> Array:
        centred = self.design - np.einsum("ts,tsa->ta", chances, self.design)[:, None]
        flat = (centred * np.sqrt(weights[:, None] * chances)[..., None]).reshape(chances.size, -1)
        information: Array = flat.T @ flat + _RIDGE * np.eye(flat.shape[1])
        return information


def fit_rating(results: Results, players: int) -> Estimate:
    """The rating that expects the points that were won, with those that could have won them.

    Only one rating is unknown, so every whole number in a wide range is tried. For one opponent
    this is Wilson's interval. After a clean sweep, one end is infinite.
    """
    ratings = np.arange(min(results) - _REACH, max(results) + _REACH)
    chances, games, points = _expected(ratings, results, players)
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


def gap_variance(gap: float, games: float, players: int) -> float:
    """That of a lead which two agents' games measured, each alone at a table of the other.

    It takes none to be drawn, and draws would only make it less.
    """
    odds = 10 ** (-gap / 400)
    chances = odds / (odds + players - 1), 1 / (1 + odds * (players - 1))
    information = games * sum(chance * (1 - chance) for chance in chances) / 2
    return _POINTS**2 / max(information, 0.5)  # Firth's penalty gives a sweep half a loss


def likely_level(results: Results, players: int, top: int) -> tuple[float, float]:
    """The mean and the standard deviation of the rating, if it lies between 0 and `top`."""
    ratings = np.arange(top + 1)
    chances, games, points = _expected(ratings, results, players)
    log_likelihood = np.log(chances) @ points + np.log1p(-chances) @ (games - points)
    weights = np.exp(log_likelihood - log_likelihood.max())
    mean = np.average(ratings, weights=weights)
    return float(mean), math.sqrt(np.average((ratings - mean) ** 2, weights=weights))


def _expected(ratings: Array, results: Results, players: int) -> tuple[Array, Array, Array]:
    """By opponent: the share that each rating expects, the effective games, and their points."""
    deficits = (np.array(list(results)) - ratings[:, None]).clip(-_REACH, _REACH)
    games = np.array([tally.effective_games or tally.games for tally in results.values()], float)
    shares = [(tally.wins + tally.draws / players) / tally.games for tally in results.values()]
    return 1 / (1 + (players - 1) * 10 ** (deficits / 400)), games, games * shares


def _steadiness(results: Results, players: int) -> float:
    """The variance of the points, over what it would be with no draws."""
    even = 1 / players
    without_draws = 0.0
    for tally in results.values():  # with one even game more, so that it is never 0
        share = (tally.wins + (tally.draws + 1) * even) / (tally.games + 1)
        without_draws += (tally.games + 1) * share * (1 - share)
    draws = sum(tally.draws for tally in results.values())
    return 1 - draws * even * (1 - even) / without_draws
