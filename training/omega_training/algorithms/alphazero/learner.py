"""One round of self-play and learning at a time."""

import math
import sys
import time
from collections import defaultdict

import numpy as np
import torch

from omega_env.core.game import Game
from omega_env.workers.pool import Pool
from omega_training.algorithms.alphazero.examples import Examples, ReplayBuffer, joined
from omega_training.algorithms.alphazero.losses import losses
from omega_training.algorithms.alphazero.self_play import Task, Weights, play_games
from omega_training.config.schema import Config, value_at
from omega_training.models.board import BoardNetwork
from omega_training.models.checkpoint import Tensors, check_fits, prefixed, under
from omega_training.models.optimiser import Optimiser

_MAX_GRADIENT_NORM = 2.0


def _play_numbered(numbered: tuple[int, Task]) -> tuple[int, Examples]:
    return numbered[0], play_games(numbered[1])


class AlphaZeroLearner:
    def __init__(self, config: Config, game: Game, network: BoardNetwork, pool: Pool) -> None:
        self._config, self._settings = config, config.alphazero
        self._network = network
        self._pool = pool
        self._optimiser = Optimiser(network, config.weight_decay)
        self._games = [config.make_game(**board.options) for board in self._settings.boards]
        for other in self._games:
            check_fits(game, other, "the network, and so each of alphazero.boards,")
        self._buffers = [ReplayBuffer(self._settings.replay_size) for _ in self._games]
        tasks = sum(
            math.ceil(b.games / self._settings.games_at_once) for b in self._settings.boards
        )
        if tasks < pool.workers:
            print(
                f"Self-play has {tasks} tasks for {pool.workers} workers. To use them all, raise "
                "the games of alphazero.boards or lower alphazero.games_at_once.",
                file=sys.stderr,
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
        settings, weights = self._settings, None
        if steps >= settings.warm_start.steps:
            arrays = {name: t.cpu().numpy() for name, t in self._network.state_dict().items()}
            weights = Weights(
                self._network.shape, arrays, self._config.device, self._config.precision
            )
        tasks = [
            (index, Task(self._games[index], games, int(rng.integers(2**62)), settings, weights))
            for index, board in enumerate(settings.boards)
            if board.is_active(steps)
            for first in range(0, board.games, settings.games_at_once)
            for games in [min(settings.games_at_once, board.games - first)]
        ]
        numbered = [(number, task) for number, (_, task) in enumerate(tasks)]
        played = dict(self._pool.map_unordered(_play_numbered, numbered))
        by_board = defaultdict(list)
        for number, (board, _) in enumerate(tasks):
            by_board[board].append(played[number])
        return {board: joined(parts) for board, parts in by_board.items()}

    def _learn(
        self, counts: dict[int, int], steps: int, rng: np.random.Generator
    ) -> dict[str, float]:
        """Each board is sampled `reuse` times for every position that it has just added."""
        settings = self._settings
        weights = {
            "policy_loss": 1.0,
            "value_loss": settings.value_weight,
            "margin_loss": settings.margin_weight,
            "colour_loss": settings.colour_weight,
        }
        batches = [math.ceil(settings.reuse * n / settings.batch_size) for n in counts.values()]
        order = rng.permutation(np.repeat(list(counts), batches))
        self._optimiser.set_learning_rate(value_at(self._config.learning_rate, steps))
        means = dict.fromkeys(weights, 0.0)
        for board in order:
            game = self._games[board]
            batch = self._buffers[board].sample(settings.batch_size, rng)
            parts = losses(self._network, game, batch, int(rng.integers(len(game.symmetries))))
            self._optimiser.zero_grad()
            torch.stack([weights[name] * part for name, part in parts.items()]).sum().backward()
            torch.nn.utils.clip_grad_norm_(self._network.parameters(), _MAX_GRADIENT_NORM)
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
