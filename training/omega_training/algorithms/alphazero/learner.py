"""One round of self-play and learning at a time."""

import logging
import math
import time
from collections import defaultdict
from typing import Any

import numpy as np
import torch

from omega_training.algorithms.alphazero.examples import Examples, ReplayBuffer, joined
from omega_training.algorithms.alphazero.losses import losses
from omega_training.algorithms.alphazero.self_play import Task, play_games
from omega_training.algorithms.alphazero.settings import AlphaZero
from omega_training.algorithms.learner import Footprint, Learner, Need, Setup
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.settings.schema import Config
from omega_training.settings.values import value_at

_log = logging.getLogger(__name__)

_MAX_GRADIENT_NORM = 2.0


def _play_numbered(numbered: tuple[int, Task]) -> tuple[int, Examples]:
    return numbered[0], play_games(numbered[1])


class AlphaZeroLearner(Learner):
    uses_workers = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings: AlphaZero = setup.config.settings
        self._optimiser = setup.optimiser()
        self._games = [setup.config.make_game(**board.options) for board in self._settings.boards]
        for game in self._games:
            setup.model.for_game(game, "the network, and so each of alphazero.boards,")
        self._buffers = [ReplayBuffer(self._settings.replay_size) for _ in self._games]
        tasks = sum(
            math.ceil(b.games / self._settings.games_at_once) for b in self._settings.boards
        )
        if tasks < setup.pool.workers:
            _log.info(
                "Self-play has %d tasks for %d workers. To use them all, raise "
                "the games of alphazero.boards or lower alphazero.games_at_once.",
                tasks,
                setup.pool.workers,
            )

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        rng = np.random.default_rng(seed)
        started = time.perf_counter()
        fresh = self._self_play(steps, rng)
        played = time.perf_counter()
        for board, examples in fresh.items():
            self._buffers[board].add(examples)
        counts = {board: len(examples.rows) for board, examples in fresh.items()}
        figures = self._learn(counts, steps, rng)
        return sum(counts.values()), {
            **figures,
            "games": sum(self._settings.boards[board].games for board in fresh),
            "example_bytes": sum(part.nbytes for examples in fresh.values() for part in examples),
            "self_play_seconds": played - started,
            "learning_seconds": time.perf_counter() - played,
        }

    def _self_play(self, steps: int, rng: np.random.Generator) -> dict[int, Examples]:
        """New examples by board. Tasks are cut and seeded alike for any number of workers."""
        settings = self._settings
        weights = self.setup.for_workers() if steps >= settings.warm_start.steps else None
        tasks = [
            (index, Task(self._games[index], games, int(rng.integers(2**62)), settings, weights))
            for index, board in enumerate(settings.boards)
            if board.is_active(steps)
            for first in range(0, board.games, settings.games_at_once)
            for games in [min(settings.games_at_once, board.games - first)]
        ]
        numbered = [(number, task) for number, (_, task) in enumerate(tasks)]
        played = dict(self.setup.pool.map_unordered(_play_numbered, numbered))
        by_board = defaultdict(list)
        for number, (board, _) in enumerate(tasks):
            by_board[board].append(played[number])
        return {board: joined(parts) for board, parts in by_board.items()}

    def _learn(
        self, counts: dict[int, int], steps: int, rng: np.random.Generator
    ) -> dict[str, float]:
        """Each board is sampled `reuse` times for every position that it has just added."""
        settings, model = self._settings, self.setup.model
        weights = {
            "policy_loss": 1.0,
            "value_loss": settings.value_weight,
            "margin_loss": settings.margin_weight,
            "colour_loss": settings.colour_weight,
        }
        batches = [math.ceil(settings.reuse * n / settings.batch_size) for n in counts.values()]
        order = rng.permutation(np.repeat(list(counts), batches))
        self._optimiser.set_learning_rate(value_at(self.setup.config.learning_rate, steps))
        means: dict[str, float] = defaultdict(float)
        for board in order:
            game = self._games[board]
            batch = self._buffers[board].sample(settings.batch_size, rng)
            parts = losses(model.for_game(game), batch, int(rng.integers(len(game.symmetries))))
            self._optimiser.zero_grad()
            torch.stack([weights[name] * part for name, part in parts.items()]).sum().backward()
            torch.nn.utils.clip_grad_norm_(model.network.parameters(), _MAX_GRADIENT_NORM)
            self._optimiser.step()
            for name, part in parts.items():
                means[name] += part.item() / len(order)
        return means

    def state(self) -> Tensors:
        state = prefixed("optimiser", self._optimiser.tensors())
        for board, buffer in enumerate(self._buffers):
            state |= prefixed(f"replay/{board}", buffer.state())
        return state

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        for board, buffer in enumerate(self._buffers):
            stored = under(f"replay/{board}", state)
            if stored and stored["rows"].shape[1:] != self._games[board].start().shape:
                raise ValueError("its positions are of another board")
            buffer.restore(stored)

    @classmethod
    def fixed(cls, config: Config) -> dict[str, Any]:
        boards = config.settings.boards
        return {"alphazero.boards": [config.make_game(**one.options).options for one in boards]}

    @classmethod
    def memory(cls, config: Config, footprint: Footprint) -> dict[str, Need]:
        settings: AlphaZero = config.settings
        replay = fresh = trees = squares = 0
        for board in settings.boards:
            game = config.make_game(**board.options)
            example = game.start().nbytes + 2 * game.actions + game.cells
            replay += min(settings.replay_size, config.steps) * example
            fresh += board.games * game.cells * example  # a game has about a step for each cell
            nodes = min(board.games, settings.games_at_once) * settings.simulations
            trees = max(trees, nodes * (game.start().nbytes + 8 * game.actions))
            squares = max(squares, game.grid.squares)
        position = footprint.activations * squares / config.make_game().grid.squares
        return {
            "alphazero.replay_size": Need(2 * replay),  # it is copied as it grows
            "the games of alphazero.boards": Need(2 * fresh),
            "alphazero.games_at_once": Need(trees),
            "alphazero.batch_size": Need(settings.batch_size * position, on_device=True),
        }
