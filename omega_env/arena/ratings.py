"""Elo-scale ratings, fitted to all games at once.

The model is Luce's: each seat wins with odds of 10^(rating / 400), which for two players is
Bradley and Terry's. A draw shares the win. Firth's penalty keeps a clean sweep finite without
dragging distant agents together, as virtual draws between every pair would.
"""

import math

import numpy as np

from omega_env.arena.figures import Estimate, Z, effective_count
from omega_env.arrays import Array, Ints

_POINTS = 400 / math.log(10)  # for one unit of log odds
_RIDGE = 1e-10  # keeps the information invertible at extreme strengths
_MOST_STEPS = 1000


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
            step = self._scoring_step(strengths)
            size = np.abs(step).max()
            if size < 1e-9:
                break
            # Where games are few, the penalty bends the likelihood, and a whole step overshoots.
            strengths += step / 2 / max(size, 1)
        return strengths

    def _scoring_step(self, strengths: Array) -> Array:
        chances = np.exp(self._log_chances(strengths))
        inverse = np.linalg.inv(self._information(chances, self.games))
        spread = self.design @ inverse @ self.design.mT
        leverage = np.einsum("tss->ts", spread) - 2 * np.einsum("tsr,tr->ts", spread, chances)
        leverage -= (chances * leverage).sum(axis=1, keepdims=True)
        slopes = self.won - self.games[:, None] * chances * (1 - leverage / 2)
        step: Array = inverse @ np.einsum("ts,tsa->a", slopes, self.design)
        return step

    def standard_errors(self, strengths: Array) -> Array:
        """The sandwich estimate, since games that are often drawn vary less than the model says."""
        chances = np.exp(self._log_chances(strengths))
        seen = (self.won + 1 / self.won.shape[1]) / (self.games + 1)[:, None]
        variation = 1 - self.shared / ((self.games + 1) * (1 - (seen**2).sum(axis=1)))
        inverse = np.linalg.inv(self._information(chances, self.games))
        covariance = inverse @ self._information(chances, self.games * variation) @ inverse
        errors: Array = np.sqrt(np.diag(covariance))
        return errors

    def _log_chances(self, strengths: Array) -> Array:
        by_seat = self.design @ strengths
        log_chances: Array = by_seat - np.logaddexp.reduce(by_seat, axis=1, keepdims=True)
        return log_chances

    def _information(self, chances: Array, weights: Array) -> Array:
        centred = self.design - np.einsum("ts,tsa->ta", chances, self.design)[:, None]
        flat = (centred * np.sqrt(weights[:, None] * chances)[..., None]).reshape(chances.size, -1)
        information: Array = flat.T @ flat + _RIDGE * np.eye(flat.shape[1])
        return information
