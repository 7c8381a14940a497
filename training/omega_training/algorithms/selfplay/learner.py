"""The self-play learner, in one process with threads or data-parallel over workers.

A config thus means the same with any number of workers, and so does a checkpoint.
"""

import random
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError
from omega_training.algorithms.learner import Footprint, Learner, Need, Setup
from omega_training.algorithms.selfplay.ppo import SelfPlayPpo
from omega_training.algorithms.selfplay.settings import SelfPlay
from omega_training.config.schema import Config
from omega_training.config.values import opponent_names
from omega_training.distributed.group import EditWatch, Group, copy_leader
from omega_training.distributed.team import Team, check_possible
from omega_training.models.checkpoint import Tensors
from omega_training.models.model import Portable, as_arrays

_ITERATE, _SEND_GAMES = range(2)


class _Start(NamedTuple):
    config: Config
    opponents: Mapping[str, str]
    weights: Portable
    state: dict[str, Array]


def _follow(group: Group, start: _Start) -> None:
    """A worker's whole life. It ends when rank 0 leaves the group."""
    model = start.weights.model()
    model.network.train()
    replica = SelfPlayPpo(start.config, start.opponents, model, 1, (group.rank, group.size))
    replica.restore({name: torch.tensor(array) for name, array in start.state.items()})
    while True:
        order, steps, seed = group.from_leader(0, 0, 0)
        if order == _SEND_GAMES:
            group.to_leader(replica.games())
        else:
            copy_leader(model.network, group)
            own_seed = int(np.random.default_rng([seed, group.rank]).integers(2**32))
            random.seed(own_seed)
            np.random.seed(own_seed)
            torch.manual_seed(own_seed)
            replica.iterate(steps, seed, group)


def _check_enough(settings: SelfPlay, workers: int) -> None:
    """So that no worker's part of a batch is empty."""
    fewest = min(board.games for board in settings.boards)
    if workers > (most := min(fewest, settings.batch_size // 2)):
        key = "the games of selfplay.boards" if most == fewest else "selfplay.batch_size"
        raise InputError(
            f"{workers} workers need {workers} games on each board and a batch of {2 * workers} "
            f"steps; raise {key}, or use --workers {max(1, most)}"
        )


class Replicas:
    """Stands in for `whole`, one replica with all the games. This process is rank 0.

    The other ranks start with the first iteration, from the state that `whole` has then.
    """

    def __init__(self, setup: Setup, whole: SelfPlayPpo) -> None:
        self._setup, self._whole, self._size = setup, whole, setup.pool.workers
        check_possible(setup.ray)
        _check_enough(setup.config.settings, self._size)
        self._own = SelfPlayPpo(setup.config, setup.opponents, setup.model, 1, (0, self._size))
        self._watch = EditWatch(setup.model.network)
        self._team: Team | None = None

    def _start(self) -> Team:
        setup, state = self._setup, self._whole.state()
        games = {name: rows.tensor_split(self._size) for name, rows in self._whole.games().items()}
        own, *others = (
            state | {name: parts[rank] for name, parts in games.items()}
            for rank in range(self._size)
        )
        self._own.restore(own)
        weights = setup.for_workers()
        starts = [
            _Start(setup.config, setup.opponents, weights, as_arrays(other)) for other in others
        ]
        return Team(setup.pool, setup.ray is not None, _follow, starts)

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        self._watch.check()
        self._team = self._team or self._start()
        with self._team.group() as group:
            group.from_leader(_ITERATE, steps, seed)
            copy_leader(self._setup.model.network, group)  # a callback may have changed it
            return self._own.iterate(steps, seed, group)

    def state(self) -> Tensors:
        if self._team is None:
            return self._whole.state()
        with self._team.group() as group:
            group.from_leader(_SEND_GAMES, 0, 0)
            parts = group.to_leader(self._own.games())
        games = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
        return self._own.state() | games

    def restore(self, state: Tensors) -> None:
        self._whole.restore(state)

    def close(self) -> None:
        if self._team is not None:
            self._team.close()


_POOL = "selfplay.past.pool"


class SelfPlayLearner(Learner):
    """`SelfPlayPpo` is the algorithm. A worker has one thread, and there are none unless asked."""

    uses_workers = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        has_workers = setup.workers is not None or setup.ray is not None
        threads = (setup.config.threads or 1) if has_workers else torch.get_num_threads()
        whole = SelfPlayPpo(setup.config, setup.opponents, setup.model, threads)
        is_parallel = has_workers and setup.pool.workers > 1
        self._replicas = Replicas(setup, whole) if is_parallel else whole

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        return self._replicas.iterate(steps, seed)

    def state(self) -> Tensors:
        return self._replicas.state()

    def restore(self, state: Tensors) -> None:
        self._replicas.restore(state)

    def close(self) -> None:
        if isinstance(self._replicas, Replicas):
            self._replicas.close()

    @classmethod
    def fixed(cls, config: Config) -> dict[str, Any]:
        settings: SelfPlay = config.settings
        return {
            "selfplay.boards": [
                config.make_game(**board.options).options for board in settings.boards
            ],
            "the games of selfplay.boards": [board.games for board in settings.boards],
            "selfplay.reward": settings.reward,
            "selfplay.shaped": settings.shaped,
            "the opponents in selfplay.curriculum": opponent_names(settings.curriculum),
            _POOL: settings.pool_size,
        }

    @classmethod
    def memory(cls, config: Config, footprint: Footprint) -> dict[str, Need]:
        settings: SelfPlay = config.settings
        steps = (settings.rollout + 1) * sum(board.games for board in settings.boards)
        batch = min(settings.batch_size, steps)
        return {
            "selfplay.boards": Need(steps * footprint.observation),
            "selfplay.batch_size": Need(batch * footprint.activations, on_device=True),
            _POOL: Need(settings.pool_size * footprint.weights, on_device=True),
        }
