"""The baseline for whole random games: Omega by plain union-find in numba."""

import numba
import numpy as np

import omega_env
from benchmarks.timing import Work
from omega_env._utils.arrays import Ints, Stream
from omega_env.core.rng import FOR_AGENTS, below, make_streams
from omega_env.games.omega.rules import NEIGHBOURS


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _find(parent: Ints, cell: int) -> int:
    while parent[cell] != cell:
        parent[cell] = parent[parent[cell]]
        cell = parent[cell]
    return cell


@numba.njit(error_model="numpy")  # type: ignore[untyped-decorator]
def black_wins(neighbours: Ints, games: int, stream: Stream) -> int:
    """It draws from the package's generator, which is quicker than numba's own."""
    cells = len(neighbours)
    order, board = np.arange(cells), np.zeros(cells + 1, np.int8)
    parent, size, score = np.empty(cells, np.int64), np.empty(cells, np.int64), np.empty(3)
    wins = 0
    for _ in range(games):
        board[:] = 0
        for step in range(cells // 4 * 4):
            pick = step + below(stream, cells - step)
            cell, order[pick] = order[pick], order[step]
            order[step] = cell
            board[cell], parent[cell], size[cell] = 1 + step % 2, cell, 1
            root = cell
            for side in range(6):
                if board[neighbours[cell, side]] == board[cell]:
                    other = _find(parent, neighbours[cell, side])
                    if other != root:
                        if size[other] > size[root]:
                            root, other = other, root
                        parent[other] = root
                        size[root] += size[other]
        score[:] = 1.0
        for cell in range(cells):
            if board[cell] and parent[cell] == cell:
                score[board[cell]] *= size[cell]
        wins += score[2] >= score[1]
    return wins


def random_games(size: int, games: int = 10_000) -> Work:
    neighbours = omega_env.make_game("omega", size=size).grid.neighbours(NEIGHBOURS)
    stream = make_streams([0], FOR_AGENTS)[0]

    def work() -> int:
        black_wins(neighbours, games, stream)
        return games

    return work
