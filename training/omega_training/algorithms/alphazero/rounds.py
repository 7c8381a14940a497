"""One iteration's self-play: its tasks, and whoever plays them."""

import functools
import os
import sys
import time
from collections import defaultdict

import numpy as np

from omega_env.core.game import Game
from omega_env.workers import Pool
from omega_training.algorithms.alphazero.examples import Examples, joined
from omega_training.algorithms.alphazero.self_play import Task, play_games
from omega_training.algorithms.alphazero.settings import AlphaZero
from omega_training.distributed.background import Background
from omega_training.models.model import Portable

_NICENESS = 10


@functools.cache
def _give_way() -> None:
    """Torch's threads wait for each other, so the learner suffers most from a shared core."""
    if sys.platform != "win32":
        os.nice(_NICENESS)


def _play_beside_learner(task: Task) -> Examples:
    _give_way()
    return play_games(task)


def round_tasks(
    settings: AlphaZero, games: list[Game], weights: Portable, steps: int, run_seed: int
) -> list[tuple[int, Task]]:
    """The games of the iteration that starts at `steps`, each task with the index of its board."""
    player = weights if steps >= settings.warm_start.steps else None
    # The loop gives an iteration its seed only when it starts, which is too late for this.
    [rng] = np.random.default_rng([run_seed, steps]).spawn(1)
    tasks = []
    for index, board in enumerate(settings.boards):
        if not board.is_active(steps):
            continue
        for first in range(0, board.games, settings.games_at_once):
            count, seed = min(settings.games_at_once, board.games - first), int(rng.integers(2**62))
            tasks.append((index, Task(games[index], count, seed, settings, player)))
    return tasks


class Round:
    """Workers begin its tasks at once. With none, this process plays when asked for the examples.

    Attributes:
        seconds: How long the games took, once `examples` has returned.
    """

    def __init__(self, tasks: list[tuple[int, Task]], pool: Pool, on_ray: bool) -> None:
        self.seconds = 0.0
        self._boards, self._tasks = zip(*tasks, strict=True)
        self._background: Background[Examples] | None = None
        if on_ray:  # Ray lowers its workers' priority itself
            self._background = Background(pool, play_games, self._tasks)
        elif pool.workers > 1:
            self._background = Background(pool, _play_beside_learner, self._tasks)

    def examples(self) -> dict[int, Examples]:
        """By the index of their board."""
        if self._background is None:
            started = time.perf_counter()
            played = [play_games(task) for task in self._tasks]
            self.seconds = time.perf_counter() - started
        else:
            played, self.seconds = self._background.results(), self._background.seconds
        by_board = defaultdict(list)
        for board, examples in zip(self._boards, played, strict=True):
            by_board[board].append(examples)
        return {board: joined(parts) for board, parts in by_board.items()}

    def cancel(self) -> None:
        if self._background is not None:
            self._background.cancel()
