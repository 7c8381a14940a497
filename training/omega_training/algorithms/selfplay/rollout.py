"""A few steps of every game at one table, and what the network should learn from them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from omega_env.arrays import Array, Floats
from omega_env.batching.planes import observer_for
from omega_env.batching.threads import map_slices
from omega_env.core.flow import masks_of
from omega_env.core.row import NOBODY, PLAYER
from omega_training.algorithms.selfplay.settings import SelfPlay
from omega_training.algorithms.selfplay.table import Table
from omega_training.algorithms.selfplay.targets import advantages, by_player, by_seat
from omega_training.models.masking import masked_log_softmax, sample_actions
from omega_training.models.model import Model

_LEAST_CELLS = 4096  # for a thread: observing fewer takes no longer than waking it


class Steps(NamedTuple):
    """Step by step, and within a step game by game. Seats count from the mover's."""

    planes: Tensor
    masks: Tensor
    actions: Tensor  # (N, 1)
    log_probabilities: Tensor  # of those actions, when they were taken
    advantages: Tensor
    values: Tensor  # (N, seats): targets for the reward to come
    win_probabilities: Tensor  # (N, seats): targets

    def take(self, chosen: slice) -> "Steps":
        return Steps(*(part[chosen] for part in self))


def _standardised(numbers: Floats) -> Floats:
    scaled: Floats = (numbers - numbers.mean()) / (numbers.std() + np.float32(1e-8))
    return scaled


class Roller:
    """Plays one table. What `roll` returns is overwritten by the next call."""

    def __init__(self, table: Table, model: Model, settings: SelfPlay, threads: int) -> None:
        self.table, self.model = table, model
        self._settings = settings
        self._observer = observer_for(table.game, model.planes)
        self._threads = threads if self._observer.suits_threads else 1
        shape = settings.rollout + 1, len(table.rows)
        self._planes = np.empty((*shape, *self._observer.shape), np.int8)
        self._movers = np.empty(shape, np.int64)

    def _observe(self, step: int) -> Tensor:
        rows, movers, planes = self.table.rows, self._movers[step], self._planes[step]
        movers[:] = rows[:, PLAYER]

        def fill(part: slice) -> None:
            self._observer.fill(rows[part], movers[part], planes[part])

        map_slices(fill, len(rows), self._threads, _LEAST_CELLS // self.table.game.cells)
        return self._tensor(planes)

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.model.device)

    @torch.no_grad()
    def has_win_logits(self) -> bool:
        with self.model.playing():
            return self.model(self._observe(0)).win_logits is not None

    @torch.no_grad()
    def roll(self, win_share: float) -> Steps:
        game, length = self.table.game, self._settings.rollout
        estimates, choices, outcomes = [], [], []
        with self.model.playing():
            for step in range(length + 1):
                outputs = self.model(self._observe(step))
                estimates.append(torch.stack([outputs.values, outputs.wins.softmax(1)]).float())
                if step < length:
                    masks = self._tensor(masks_of(game.rules, self.table.rows, game.actions))
                    log_policy = masked_log_softmax(outputs.logits, masks)
                    actions = sample_actions(log_policy)[:, None]
                    choices.append((masks, actions, log_policy.gather(1, actions)[:, 0]))
                    outcomes.append(self.table.step(actions[:, 0].cpu().numpy()))

        rewards, ended, winners = map(np.stack, zip(*outcomes, strict=True))
        won = winners[..., None] == np.arange(game.players)
        wins = np.where(winners[..., None] == NOBODY, ended[..., None] / game.players, won)
        values, win_probabilities = torch.stack(estimates, dim=1).cpu().numpy()
        for_reward, values = self._assess(values, rewards, ended)
        for_win, win_probabilities = self._assess(win_probabilities, wins.astype(np.float32), ended)
        mixed = _standardised((1 - win_share) * for_reward + win_share * for_win)
        return Steps(
            self._tensor(self._planes[:-1]).flatten(0, 1),
            *map(torch.cat, zip(*choices, strict=True)),
            *(self._tensor(part).flatten(0, 1) for part in (mixed, values, win_probabilities)),
        )

    def _assess(self, estimates: Floats, paid: Floats, ended: Array) -> tuple[Floats, Floats]:
        """The movers' advantages, and each seat's targets, from the estimates by seat."""
        estimates, movers = by_player(estimates, self._movers), self._movers[:-1]
        own, every = (
            by_seat(advantages(estimates, paid, ended, blend), movers)
            for blend in (self._settings.gae_lambda, self._settings.value_lambda)
        )
        return _standardised(own[..., 0]), every + by_seat(estimates[:-1], movers)
