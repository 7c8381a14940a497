"""Whom PPO plays: a curriculum of named opponents, and a pool of its own past networks."""

import copy

import numpy as np
import torch

from omega_env.agents import make_agent
from omega_env.agents.network import NetworkAgent
from omega_env.core.game import Game
from omega_training.algorithms.learner import is_due
from omega_training.config.schema import Ppo, value_at
from omega_training.models.board import BoardNetwork
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.predictor import TorchPredictor

_MEMORY = 200  # games over which a pool member's record is averaged
_LEAST_FAVOUR = 0.02


class Opponents:
    def __init__(self, settings: Ppo, game: Game, network: BoardNetwork) -> None:
        self._settings = settings
        self._network = network
        self._names = settings.opponent_names
        size = settings.self_play.pool_size
        self._pool = [copy.deepcopy(network) for _ in range(size)]
        #: How often the learner has lately lost to each member of the pool.
        self.loss_rates = np.full(size, 0.5)
        self.agents = [
            *(make_agent(name) for name in self._names),
            *(NetworkAgent(TorchPredictor(past, game), samples=True) for past in self._pool),
        ]

    def weights(self, step: int) -> list[float]:
        """The share of games for each of `agents`."""
        stage = [stage for stage in self._settings.curriculum if stage.from_step <= step][-1]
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
            self._pool[weakest].load_state_dict(self._network.state_dict())
            self.loss_rates[weakest] = 1 - 1 / self._network.shape.players

    def state(self) -> Tensors:
        state = {"loss_rates": torch.from_numpy(self.loss_rates)}
        for member, past in enumerate(self._pool):
            state |= prefixed(str(member), past.state_dict())
        return state

    def restore(self, state: Tensors) -> None:
        self.loss_rates[:] = state["loss_rates"].numpy()
        for member, past in enumerate(self._pool):
            past.load_state_dict(under(str(member), state))
