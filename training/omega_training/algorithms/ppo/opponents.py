"""Whom PPO plays: a curriculum of named opponents, and a pool of its own past networks."""

import numpy as np
import torch

from omega_env.agents import make_agent
from omega_training.algorithms.learner import is_due
from omega_training.algorithms.ppo.settings import Ppo
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.model import Model
from omega_training.settings.curricula import stage_at
from omega_training.settings.values import value_at

_MEMORY = 200  # games over which a pool member's record is averaged
_LEAST_FAVOUR = 0.02


class Opponents:
    def __init__(self, settings: Ppo, model: Model) -> None:
        self._settings = settings
        self._model = model
        self._names = settings.opponent_names
        size = settings.self_play.pool_size
        self._pool = [model.copy() for _ in range(size)]
        for past in self._pool:
            past.network.eval()
        self._members = [past.agent(samples=True) for past in self._pool]
        #: How often the learner has lately lost to each member of the pool.
        self.loss_rates = np.full(size, 0.5)
        self.agents = [*(make_agent(name) for name in self._names), *self._members]

    def weights(self, step: int) -> list[float]:
        """The share of games for each of `agents`."""
        stage = stage_at(self._settings.curriculum, step)
        named = np.array([stage.opponents.get(name, 0.0) for name in self._names])
        favour = self.loss_rates**2 + _LEAST_FAVOUR
        share = value_at(self._settings.self_play.share, step)
        return [*((1 - share) * named / named.sum()), *(share * favour / favour.sum())]

    def record(self, opponent: int, outcome: int) -> None:
        member = opponent - len(self._names)
        if member >= 0:
            self.loss_rates[member] += ((1 - outcome) / 2 - self.loss_rates[member]) / _MEMORY

    def snapshot_if_due(self, before: int, after: int) -> None:
        """Put the learner in place of the member that it beats most easily."""
        if self._pool and is_due(self._settings.self_play.snapshot_every, before, after):
            weakest = int(self.loss_rates.argmin())
            self._replace(weakest, self._model.network.state_dict())
            self.loss_rates[weakest] = 1 - 1 / self._model.game.players

    def _replace(self, member: int, weights: Tensors) -> None:
        self._pool[member].network.load_state_dict(weights)
        self._members[member].predictor = self._pool[member].predictor()

    def state(self) -> Tensors:
        state = {"loss_rates": torch.from_numpy(self.loss_rates)}
        for member, past in enumerate(self._pool):
            state |= prefixed(str(member), past.network.state_dict())
        return state

    def restore(self, state: Tensors) -> None:
        self.loss_rates[:] = state["loss_rates"].numpy()
        for member in range(len(self._pool)):
            self._replace(member, under(str(member), state))
