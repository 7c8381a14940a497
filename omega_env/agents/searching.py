"""`uct`, `mcts` and `solver`: agents that search without a network."""

import numpy as np

from omega_env.agents.protocol import BatchAgent, Decisions
from omega_env.arrays import Floats, Ints, Rows, Streams
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.core.row import PLAYER
from omega_env.errors import WholeNumber
from omega_env.search import mcts, solver
from omega_env.search.trees import MAX_SIMULATIONS

__all__ = ["MctsAgent", "SolverAgent", "UctAgent"]


class MctsAgent(BatchAgent):
    """Monte Carlo tree search with RAVE. Its policy is each action's share of the visits.

    Args:
        simulations: For each step, from 1 to 1,000,000.
        seed: Of its playouts.
    """

    simulations = WholeNumber(1, MAX_SIMULATIONS)
    _plain = False

    def __init__(self, simulations: int, seed: int | None = None) -> None:
        super().__init__(seed)
        self.simulations = simulations

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        return self._search(game, rows, streams).actions

    def decide(self, game: Game, rows: Rows, streams: Streams) -> Decisions:
        found = self._search(game, rows, streams)
        return Decisions(found.actions, _policy_of(found), found.win_probabilities)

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

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        return solver.keep_wins(game, rows, self._search(game, rows, streams).actions)

    def decide(self, game: Game, rows: Rows, streams: Streams) -> Decisions:
        found = self._search(game, rows, streams)
        actions, policy, shares = found.actions, _policy_of(found), found.win_probabilities
        near = np.flatnonzero(solver.within_reach(game, masks_of(game.rules, rows, game.actions)))
        if len(near):
            for at, values in zip(near, solver.action_values(game, rows[near]), strict=True):
                best, mover = np.nanmax(values), rows[at, PLAYER]
                shares[at, mover], shares[at, 1 - mover] = best, 1 - best
                if best:
                    policy[at] = (values == best) / np.sum(values == best)
                if values[actions[at]] < best:
                    actions[at] = np.nanargmax(values)
        return Decisions(actions, policy, shares)


def _policy_of(found: mcts.SearchResult) -> Floats:
    """A search ends as soon as it proves a win, which may then have had few of the visits."""
    weights = np.where(found.is_won.any(axis=1, keepdims=True), found.is_won, found.visits)
    policy: Floats = weights / weights.sum(axis=1, keepdims=True)
    return policy
