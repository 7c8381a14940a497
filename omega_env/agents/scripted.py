"""`random`, `greedy` and `heuristic`: agents that look no further than the next step."""

from abc import abstractmethod

import numpy as np

from omega_env._utils.arrays import Array, Ints, Rows, Streams
from omega_env.agents.opinions import TIE, Opinion
from omega_env.agents.protocol import BatchAgent
from omega_env.core import interface
from omega_env.core.flow import masks_of, random_action
from omega_env.core.game import Game
from omega_env.core.rng import below
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules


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
            ties += rated[action] >= best - TIE
        skip = below(streams[game], ties)
        for action in range(rules.actions):
            skip -= rated[action] >= best - TIE
            if skip < 0:
                actions[game] = action
                break


def random_actions(game: Game, rows: Rows, streams: Streams) -> Ints:
    actions = np.empty(len(rows), np.int64)
    _pick_at_random(game.rules, rows, streams, actions)
    return actions


class RandomAgent(BatchAgent):
    _has_policy = True

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        return Opinion(
            lambda: random_actions(game, rows, streams), logits=lambda: _if_legal(game, rows, 0.0)
        )


class _RatingAgent(BatchAgent):
    """Takes the best-rated action, breaking ties at random."""

    _has_policy = True

    @abstractmethod
    def _rate(self, rules: Rules, rows: Rows, ratings: Array) -> None: ...

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        ratings = np.empty((len(rows), game.actions))
        self._rate(game.rules, rows, ratings)

        def best() -> Ints:
            actions = np.empty(len(rows), np.int64)
            _pick_best(game.rules, rows, ratings, streams, actions)
            return actions

        return Opinion(best, logits=lambda: _if_legal(game, rows, ratings))


class GreedyAgent(_RatingAgent):
    def _rate(self, rules: Rules, rows: Rows, ratings: Array) -> None:
        _rate_greedily(rules, rows, ratings)


class HeuristicAgent(_RatingAgent):
    def _rate(self, rules: Rules, rows: Rows, ratings: Array) -> None:
        _rate_heuristically(rules, rows, ratings)


def _if_legal(game: Game, rows: Rows, logits: Array | float) -> Array:
    return np.where(masks_of(game.rules, rows, game.actions), logits, -np.inf)
