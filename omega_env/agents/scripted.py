"""The built-in agents that need no network, from `random` to `solver`."""

import functools

import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Rows, Streams
from omega_env._utils.errors import WholeNumber
from omega_env.agents.protocol import TIE, BatchAgent, Opinion
from omega_env.core import interface
from omega_env.core.flow import masks_of, random_action
from omega_env.core.game import Game
from omega_env.core.rng import below
from omega_env.core.row import PLAYER
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules
from omega_env.search import mcts, solver
from omega_env.search.trees import MAX_SIMULATIONS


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


class GreedyAgent(BatchAgent):
    """Takes the best-rated action, breaking ties at random."""

    _has_policy = True
    _rate = staticmethod(_rate_greedily)

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        ratings = np.empty((len(rows), game.actions))
        self._rate(game.rules, rows, ratings)

        def best() -> Ints:
            actions = np.empty(len(rows), np.int64)
            _pick_best(game.rules, rows, ratings, streams, actions)
            return actions

        return Opinion(best, logits=lambda: _if_legal(game, rows, ratings))


class HeuristicAgent(GreedyAgent):
    _rate = staticmethod(_rate_heuristically)


def _if_legal(game: Game, rows: Rows, logits: Array | float) -> Array:
    return np.where(masks_of(game.rules, rows, game.actions), logits, -np.inf)


class MctsAgent(BatchAgent):
    """Monte Carlo tree search with RAVE. Its policy is each action's share of the visits."""

    simulations = WholeNumber(1, MAX_SIMULATIONS)
    _has_policy = True
    _plain = False

    def __init__(self, simulations: int, seed: int | None = None) -> None:
        super().__init__(seed)
        self.simulations = simulations

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        found = mcts.search(game, rows, streams, self.simulations, self._plain)
        policy = functools.partial(_policy_of, found)
        return Opinion(lambda: found.actions, policy, None, lambda: found.win_probabilities)


class UctAgent(MctsAgent):
    _plain = True  # no RAVE, and random playouts


class SolverAgent(MctsAgent):
    """Takes a winning action where it can prove one. Elsewhere, lost games too, it is `mcts`."""

    keeps_wins = True

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        found = mcts.search(game, rows, streams, self.simulations)
        # To value every action takes longer than to find one that wins.
        solved = functools.cache(lambda: _solved(game, rows, found))
        return Opinion(
            lambda: solver.keep_wins(game, rows, found.actions),
            policy=lambda: solved()[0],
            win_probabilities=lambda: solved()[1],
        )


def _solved(game: Game, rows: Rows, found: mcts.MctsResult) -> tuple[Floats, Floats]:
    """The search's policy and win probabilities, with the truth wherever the solver reaches."""
    policy, shares = _policy_of(found), found.win_probabilities
    near = np.flatnonzero(solver.within_reach(game, masks_of(game.rules, rows, game.actions)))
    if len(near):
        for at, values in zip(near, solver.action_values(game, rows[near]), strict=True):
            best, mover = np.nanmax(values), rows[at, PLAYER]
            shares[at, mover], shares[at, 1 - mover] = best, 1 - best
            if best:
                policy[at] = (values == best) / np.sum(values == best)
    return policy, shares


def _policy_of(found: mcts.MctsResult) -> Floats:
    """A search ends as soon as it proves a win, which may then have had few of the visits."""
    weights = np.where(found.is_won.any(axis=1, keepdims=True), found.is_won, found.visits)
    policy: Floats = weights / weights.sum(axis=1, keepdims=True)
    return policy
