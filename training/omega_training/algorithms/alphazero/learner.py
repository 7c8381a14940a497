"""Learning from one round of self-play while the next is played.

A round is played by the weights from before the last round was learnt, however many workers
there are and however fast. A checkpoint holds those weights, so resuming plays the same games.
"""

import logging
import math
import time
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from omega_env._utils.arrays import Array
from omega_env.batching.planes import observer_for
from omega_training.algorithms.alphazero.self_play import Examples, ReplayBuffer, Round, Task
from omega_training.algorithms.alphazero.settings import AlphaZero
from omega_training.algorithms.learner import Footprint, Learner, Need, Setup, tried_payer
from omega_training.config.schema import Config
from omega_training.config.values import value_at
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.model import Model, as_arrays, shapes_of
from omega_training.models.networks import masked_log_softmax

_log = logging.getLogger(__name__)

_MAX_GRADIENT_NORM = 2.0


class AlphaZeroLearner(Learner):
    uses_workers = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings: AlphaZero = setup.config.settings
        self._optimiser = setup.optimiser()
        self._games = [setup.config.make_game(**board.options) for board in self._settings.boards]
        for game in self._games:
            setup.model.for_game(game, "the network, and so each of alphazero.boards,")
            tried_payer(game, "margin", shaped=True)  # which are targets
        self._buffers = [ReplayBuffer(self._settings.replay_size) for _ in self._games]
        self._lagged: dict[str, Array] = {}  # the next round's weights, if not the network's own
        self._round: Round | None = None
        at_once = self._settings.games_at_once
        tasks = sum(math.ceil(board.games / at_once) for board in self._settings.boards)
        if tasks < setup.pool.workers:
            _log.info(
                "Self-play has %d tasks for %d workers. To use them all, raise "
                "the games of alphazero.boards or lower alphazero.games_at_once.",
                tasks,
                setup.pool.workers,
            )

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        started = time.perf_counter()
        this_round = self._round = self._round or self._begin_round(steps)
        fresh = this_round.examples()
        counts = {board: len(examples.rows) for board, examples in fresh.items()}
        taken = sum(counts.values())
        received = time.perf_counter()

        self._lagged = {name: array.copy() for name, array in self.setup.model.arrays().items()}
        is_last = steps + taken >= self.setup.config.steps
        self._round = None if is_last else self._begin_round(steps + taken)
        for board, examples in fresh.items():
            self._buffers[board].add(examples)
        metrics = self._learn(counts, steps, np.random.default_rng(seed))
        return taken, {
            **metrics,
            "games": sum(self._settings.boards[board].games for board in fresh),
            "example_bytes": sum(part.nbytes for examples in fresh.values() for part in examples),
            "self_play_seconds": this_round.seconds,
            "waiting_seconds": received - started,
            "learning_seconds": time.perf_counter() - received,
        }

    def _begin_round(self, steps: int) -> Round:
        """The games of the iteration that starts at `steps`."""
        settings, weights = self._settings, self.setup.for_workers()
        weights = weights._replace(weights=self._lagged or weights.weights)
        player = weights if steps >= settings.warm_start.steps else None
        # The loop gives an iteration its seed only when it starts, which is too late for this.
        [rng] = np.random.default_rng([self.setup.config.seed, steps]).spawn(1)
        tasks: dict[int, list[Task]] = defaultdict(list)
        for index, (board, game) in enumerate(zip(settings.boards, self._games, strict=True)):
            if board.is_active(steps):
                for first in range(0, board.games, settings.games_at_once):
                    count = min(settings.games_at_once, board.games - first)
                    seed = int(rng.integers(2**62))
                    tasks[index].append(Task(game, count, seed, settings, player))
        return Round(tasks, self.setup.pool, on_ray=self.setup.ray is not None)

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
        state |= prefixed("lagged", {k: torch.from_numpy(v) for k, v in self._lagged.items()})
        for board, buffer in enumerate(self._buffers):
            state |= prefixed(f"replay/{board}", buffer.state())
        return state

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        self._lagged = as_arrays(under("lagged", state))  # format 1 has none
        if self._lagged and shapes_of(self._lagged) != shapes_of(self.setup.model.arrays()):
            raise ValueError("its weights for self-play are of another network")
        for board, buffer in enumerate(self._buffers):
            if stored := under(f"replay/{board}", state):
                rows = self._games[board].checked_rows(stored["rows"].numpy())
                buffer.restore(stored | {"rows": torch.from_numpy(rows)})

    def close(self) -> None:
        if self._round is not None:
            self._round.cancel()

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
            "alphazero.replay_size": Need(2 * replay),  # it is copied for a checkpoint
            "the games of alphazero.boards": Need(2 * fresh),
            "alphazero.games_at_once": Need(trees),
            "alphazero.batch_size": Need(settings.batch_size * position, on_device=True),
        }


def losses(model: Model, batch: Examples, symmetry: int) -> dict[str, Tensor]:
    """The network sees the board under a symmetry, and its answers are read back through it."""
    game = model.game
    planes, masks = observer_for(game, model.planes).observe(batch.rows)
    images = game.symmetries[symmetry].copy()

    def tensor(array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(model.device)

    outputs = model(tensor(game.transform_planes(planes, symmetry)))
    log_policy = masked_log_softmax(outputs.logits.index_select(1, tensor(images)), tensor(masks))
    found = {
        "policy_loss": -(tensor(batch.policy).float() * log_policy).sum(1).mean(),
        "value_loss": functional.cross_entropy(outputs.wins, tensor(batch.shares).float()),
    }
    if outputs.win_logits is not None:
        found["margin_loss"] = functional.huber_loss(outputs.values, tensor(batch.to_come).float())
    if outputs.colours is not None:
        squares = tensor(game.grid.square_of[images[: game.cells]]).long()
        colours = outputs.colours.index_select(1, squares).transpose(1, 2)
        found["colour_loss"] = functional.cross_entropy(colours, tensor(batch.colours).long())
    return found
