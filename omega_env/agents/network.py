"""Agents that play by a trained network, with or without search. Any runtime can supply it."""

import functools
from typing import Protocol

import numpy as np

from omega_env.agents.protocol import Analysis, BatchAgent
from omega_env.arrays import Floats, Ints, Mask, Planes, Rows, Streams
from omega_env.batching.planes import Observer
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.row import PLAYER
from omega_env.search import gumbel, solver


class Predictor(Protocol):
    home_game: Game | None  # the one that the network was trained on

    def check(self, game: Game) -> None:
        """Raise InputError if the network is not for `game`."""

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        """From the movers' observations, with features: logits by action, and shares of the
        win by seat, the mover's first and the rest in turn order."""


@functools.lru_cache(maxsize=16)
def feature_observer(game: Game) -> Observer:
    return Observer(game, features=True)


def evaluate(predictor: Predictor, game: Game, rows: Rows) -> tuple[Floats, Floats]:
    """Logits with -inf for illegal actions, and shares by player."""
    planes, masks = feature_observer(game).observe(rows)
    logits, by_seat = predictor.predict(game, planes, masks)
    seats = (np.arange(game.players) - rows[:, PLAYER, None]) % game.players
    # A network that has diverged must still leave the search a legal action.
    masked = np.where(masks, np.nan_to_num(logits.clip(-1e9, 1e9)), np.float32(-np.inf))
    return masked, np.nan_to_num(np.take_along_axis(by_seat, seats, axis=1))


class NetworkAgent(BatchAgent):
    """Takes the network's likeliest action, or with `simulations` the best that search finds.

    Search also plays solvable endgames exactly.
    With `samples`, and no search, it draws an action from the network's policy.
    """

    def __init__(
        self,
        predictor: Predictor,
        simulations: int = 0,
        seed: int | None = None,
        samples: bool = False,
    ) -> None:
        super().__init__(seed)
        self._samples = samples
        self.predictor = predictor
        self.simulations = simulations
        self.home_game = predictor.home_game

    def check(self, game: Game) -> None:
        self.predictor.check(game)

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        if self.simulations:
            return solver.keep_wins(game, rows, self._search(game, rows, streams).actions)
        logits = evaluate(self.predictor, game, rows)[0]
        if self._samples:
            logits += gumbel.noise(streams, game.actions)
        actions: Ints = logits.argmax(axis=1)
        return actions

    def analyse(self, position: Position) -> Analysis:
        row = self._row_of(position)
        if self.simulations:
            found = self._search(position.game, row, self._streams)
            return Analysis(found.policy[0], found.win_probabilities[0])
        logits, win_probabilities = evaluate(self.predictor, position.game, row)
        weights = np.exp(logits[0] - logits.max())
        return Analysis(weights / weights.sum(), win_probabilities[0])

    def _search(self, game: Game, rows: Rows, streams: Streams) -> gumbel.SearchResult:
        considered = min(16, max(2, self.simulations // 8))
        settings = gumbel.Settings(self.simulations, considered, value_scale=1.0, noise=0.0)
        leaves = functools.partial(evaluate, self.predictor, game)
        return gumbel.search(game, rows, streams, leaves, settings)
