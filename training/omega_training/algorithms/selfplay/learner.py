"""The self-play learner, in one process with threads or data-parallel over workers."""

from typing import Any

import torch

from omega_training.algorithms.learner import Footprint, Learner, Need, Setup
from omega_training.algorithms.selfplay.parallel import Replicas
from omega_training.algorithms.selfplay.ppo import SelfPlayPpo
from omega_training.algorithms.selfplay.settings import SelfPlay
from omega_training.models.checkpoint import Tensors
from omega_training.settings.curricula import opponent_names
from omega_training.settings.schema import Config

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
