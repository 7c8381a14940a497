"""`uct`, `mcts` and `solver`: agents that search without a network."""

import functools

import numpy as np

from omega_env._utils.arrays import Floats, Rows, Streams
from omega_env._utils.errors import WholeNumber
from omega_env.agents.opinions import Opinion
from omega_env.agents.protocol import BatchAgent
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.core.row import PLAYER
from omega_env.search import mcts, solver
from omega_env.search.trees import MAX_SIMULATIONS


class MctsAgent(BatchAgent):
    """Monte Carlo tree search with RAVE. Its policy is each action's share of the visits."""

    simulations = WholeNumber(1, MAX_SIMULATIONS)
    _has_policy = True
    _plain = False

    def __init__(self, simulations: int, seed: int | None = None) -> None:
        super().__init__(seed)
        self.simulations = simulations

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        found = self._search(game, rows, streams)
        return Opinion(
            lambda: found.actions,
            policy=lambda: _policy_of(found),
            win_probabilities=lambda: found.win_probabilities,
        )

    def _search(self, game: Game, rows: Rows, streams: Streams) -> mcts.SearchResult:
        return mcts.search(game, rows, streams, self.simulations, self._plain)


class UctAgent(MctsAgent):
    """Plain UCT with random playouts, as a baseline. It takes the arguments of `MctsAgent`."""

    _plain = True


class SolverAgent(MctsAgent):
    """Takes a winning action where it can prove one. Elsewhere, lost games too, it is `mcts`."""

    @property
    def keeps_wins(self) -> bool:
        return True

    def _consider(self, game: Game, rows: Rows, streams: Streams) -> Opinion:
        found = self._search(game, rows, streams)
        # To value every action takes longer than to find one that wins.
        solved = functools.cache(lambda: _solved(game, rows, found))
        return Opinion(
            lambda: solver.keep_wins(game, rows, found.actions),
            policy=lambda: solved()[0],
            win_probabilities=lambda: solved()[1],
        )


def _solved(game: Game, rows: Rows, found: mcts.SearchResult) -> tuple[Floats, Floats]:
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


def _policy_of(found: mcts.SearchResult) -> Floats:
    """A search ends as soon as it proves a win, which may then have had few of the visits."""
    weights = np.where(found.is_won.any(axis=1, keepdims=True), found.is_won, found.visits)
    policy: Floats = weights / weights.sum(axis=1, keepdims=True)
    return policy
