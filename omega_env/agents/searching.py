"""`uct`, `mcts` and `solver`: agents that search without a network."""

import numpy as np

from omega_env.agents.protocol import Analysis, BatchAgent
from omega_env.arrays import Ints, Rows, Streams
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.search import mcts, solver


class MctsAgent(BatchAgent):
    _plain = False

    def __init__(self, simulations: int, seed: int | None = None) -> None:
        super().__init__(seed)
        self.simulations = simulations

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        return mcts.search(game, rows, streams, self.simulations, self._plain).actions

    def analyse(self, position: Position) -> Analysis:
        row = self._row_of(position)
        found = mcts.search(position.game, row, self._streams, self.simulations, self._plain)
        return Analysis(found.visits[0] / found.visits.sum(), found.win_probabilities[0])


class UctAgent(MctsAgent):
    _plain = True


class SolverAgent(MctsAgent):
    """Takes a winning action where it can prove one. Elsewhere, lost games too, it is `mcts`."""

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        return solver.keep_wins(game, rows, super().choose(game, rows, streams))

    def analyse(self, position: Position) -> Analysis:
        searched, mask = super().analyse(position), position.action_mask()[None]
        if not solver.within_reach(position.game, mask)[0]:
            return searched
        wins = solver.winning_actions(position.game, position.row[None], mask)[0].astype(np.float32)
        winner = position.player if wins.any() else 1 - position.player
        policy = wins / wins.sum() if wins.any() else searched.policy
        return Analysis(policy, np.eye(2, dtype=np.float32)[winner])
