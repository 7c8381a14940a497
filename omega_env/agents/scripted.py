"""`random`, `greedy` and `heuristic`: agents that look no further than the next step."""

from abc import abstractmethod

import numpy as np

from omega_env.agents.protocol import Analysis, BatchAgent
from omega_env.arrays import Array, Floats, Ints, Rows, Streams
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core import interface
from omega_env.core.flow import masks_of, random_action
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.rng import below

_SAME = 1e-12  # ratings this close differ only by the order of their sums


@kernel
def _pick_at_random(rules: Rules, rows: Rows, streams: Streams, actions: Ints) -> None:
    for game in range(len(rows)):
        actions[game] = random_action(rules, rows[game], streams[game])


@kernel
def _rate_greedily(rules: Rules, rows: Rows, ratings: Array) -> None:
    for game in range(len(rows)):
        interface.rate_greedily(rules, rows[game], ratings[game])


@kernel
def _rate_heuristically(rules: Rules, rows: Rows, ratings: Array) -> None:
    for game in range(len(rows)):
        interface.rate_heuristically(rules, rows[game], ratings[game])


@kernel
def _pick_best(rules: Rules, rows: Rows, ratings: Array, streams: Streams, actions: Ints) -> None:
    for game in range(len(rows)):
        rated = ratings[game]
        best = -np.inf
        for action in range(rules.actions):
            if not interface.is_legal(rules, rows[game], action):
                rated[action] = -np.inf
            best = max(best, rated[action])
        ties = 0
        for action in range(rules.actions):
            ties += rated[action] >= best - _SAME
        skip = below(streams[game], ties)
        for action in range(rules.actions):
            skip -= rated[action] >= best - _SAME
            if skip < 0:
                actions[game] = action
                break


def random_actions(game: Game, rows: Rows, streams: Streams) -> Ints:
    actions = np.empty(len(rows), np.int64)
    _pick_at_random(game.rules, rows, streams, actions)
    return actions


class RandomAgent(BatchAgent):
    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        return random_actions(game, rows, streams)

    def analyse(self, position: Position) -> Analysis:
        self._row_of(position)
        mask = position.action_mask().astype(np.float32)
        return Analysis(mask / mask.sum(), None)

    def _preferences(self, game: Game, rows: Rows, streams: Streams) -> tuple[Array, Floats | None]:
        return np.where(masks_of(game.rules, rows, game.actions), 0.0, -np.inf), None


class _RatingAgent(BatchAgent):
    """Takes the best-rated action, breaking ties at random."""

    @abstractmethod
    def _rate(self, rules: Rules, rows: Rows, ratings: Array) -> None: ...

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        ratings = np.empty((len(rows), game.actions))
        actions = np.empty(len(rows), np.int64)
        self._rate(game.rules, rows, ratings)
        _pick_best(game.rules, rows, ratings, streams, actions)
        return actions

    def analyse(self, position: Position) -> Analysis:
        row = self._row_of(position)
        [ratings], _ = self._preferences(position.game, row, self._streams)
        best = (ratings >= ratings.max() - _SAME).astype(np.float32)
        return Analysis(best / best.sum(), None)

    def _preferences(self, game: Game, rows: Rows, streams: Streams) -> tuple[Array, Floats | None]:
        ratings = np.empty((len(rows), game.actions))
        self._rate(game.rules, rows, ratings)
        return np.where(masks_of(game.rules, rows, game.actions), ratings, -np.inf), None


class GreedyAgent(_RatingAgent):
    def _rate(self, rules: Rules, rows: Rows, ratings: Array) -> None:
        _rate_greedily(rules, rows, ratings)


class HeuristicAgent(_RatingAgent):
    def _rate(self, rules: Rules, rows: Rows, ratings: Array) -> None:
        _rate_heuristically(rules, rows, ratings)
