"""The self-play learner, in one process with threads or data-parallel over workers.

Workers share out each board's games and each batch, so a config and a checkpoint mean the same
with any number of them.
"""

import functools
import random
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError
from omega_training.algorithms.league import opponent_names
from omega_training.algorithms.learner import Footprint, Learner, Need, Setup
from omega_training.algorithms.selfplay.ppo import SelfPlayPpo
from omega_training.algorithms.selfplay.settings import SelfPlay
from omega_training.config.schema import Config
from omega_training.distributed import EditWatch, Group, Team, check_possible, copy_leader
from omega_training.models.checkpoint import Tensors
from omega_training.models.model import Portable, as_arrays

_ITERATE, _SEND_GAMES = range(2)
_POOL = "selfplay.past.pool"


class SelfPlayLearner(Learner):
    """`SelfPlayPpo` is the algorithm. A worker has one thread, and there are none unless asked.

    This process is rank 0. It has all the games until the first iteration starts the others.
    """

    uses_workers = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        has_workers = setup.workers is not None or setup.ray is not None
        threads = (setup.config.threads or 1) if has_workers else torch.get_num_threads()
        self._ppo = SelfPlayPpo(setup.config, setup.opponents, setup.model, threads)
        self._ranks = setup.pool.workers if has_workers else 1
        self._watch = EditWatch(setup.model.network)
        self._team: Team | None = None
        if self._ranks > 1:
            check_possible(setup.ray)
            _check_enough(setup.config.settings, self._ranks)

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        if self._ranks == 1:
            return self._ppo.iterate(steps, seed)
        self._watch.check()
        team = self._team or self._start_team()
        with team.explained():
            team.group.from_leader(_ITERATE, steps, seed)
            copy_leader(self.setup.model.network, team.group)  # a callback may have changed it
            return self._ppo.iterate(steps, seed, team.group)

    def _start_team(self) -> Team:
        setup, ranks, state = self.setup, self._ranks, self._ppo.state()
        games = {name: rows.tensor_split(ranks) for name, rows in self._ppo.games().items()}
        own, *others = (
            state | {name: parts[rank] for name, parts in games.items()} for rank in range(ranks)
        )
        ppo = SelfPlayPpo(setup.config, setup.opponents, setup.model, 1, 0, ranks)
        ppo.restore(own)
        follow = functools.partial(_follow, setup.config, setup.opponents, setup.for_workers())
        self._team = Team(setup.pool, setup.ray is not None, follow, list(map(as_arrays, others)))
        self._ppo = ppo
        return self._team

    def state(self) -> Tensors:
        if self._team is None:
            return self._ppo.state()
        with self._team.explained():
            self._team.group.from_leader(_SEND_GAMES, 0, 0)
            parts = self._team.group.to_leader(self._ppo.games())
        games = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}
        return self._ppo.state() | games

    def restore(self, state: Tensors) -> None:
        self._ppo.restore(state)

    def close(self) -> None:
        if self._team is not None:
            self._team.close()

    @classmethod
    def fixed(cls, config: Config) -> dict[str, Any]:
        settings: SelfPlay = config.settings
        return {
            "selfplay.boards": [config.make_game(**one.options).options for one in settings.boards],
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


def _check_enough(settings: SelfPlay, workers: int) -> None:
    """So that no worker's part of a batch is empty."""
    fewest = min(board.games for board in settings.boards)
    _, smallest_batch = settings.sizes_after(0)
    if workers > (most := min(fewest, smallest_batch // 2)):
        key = "the games of selfplay.boards" if most == fewest else "selfplay.batch_size"
        raise InputError(
            f"{workers} workers need {workers} games on each board and a batch of {2 * workers} "
            f"steps; raise {key}, or use --workers {max(1, most)}"
        )


def _follow(
    config: Config,
    opponents: Mapping[str, str],
    weights: Portable,
    group: Group,
    state: dict[str, Array],
) -> None:
    """A worker's whole life. It ends when rank 0 leaves the group."""
    model = weights.model()
    ppo = SelfPlayPpo(config, opponents, model, 1, group.rank, group.size)
    ppo.restore({name: torch.tensor(array) for name, array in state.items()})
    while True:
        order, steps, seed = group.from_leader(0, 0, 0)
        if order == _SEND_GAMES:
            group.to_leader(ppo.games())
        else:
            copy_leader(model.network, group)
            own_seed = int(np.random.default_rng([seed, group.rank]).integers(2**32))
            random.seed(own_seed)
            np.random.seed(own_seed)
            torch.manual_seed(own_seed)
            ppo.iterate(steps, seed, group)
