"""A few steps of every game at one table, and what the network should learn from them."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from omega_env.arrays import Array, Floats, Ints, Planes, Rows
from omega_env.batching.planes import observer_for
from omega_env.batching.threads import map_slices
from omega_env.core.flow import masks_of
from omega_env.core.row import NOBODY, PLAYER
from omega_training.algorithms.selfplay.settings import SelfPlay
from omega_training.algorithms.selfplay.table import Table
from omega_training.algorithms.selfplay.targets import advantages, by_player, by_seat
from omega_training.models.masking import masked_log_softmax, sample_actions
from omega_training.models.model import Model
from omega_training.models.networks import Outputs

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

    def _run(self, rows: Rows, movers: Ints, planes: Planes) -> tuple[Outputs, Floats]:
        """The outputs, and in (games, 2, players) the values and win probabilities by player."""
        movers[:] = rows[:, PLAYER]

        def fill(part: slice) -> None:
            self._observer.fill(rows[part], movers[part], planes[part])

        map_slices(fill, len(rows), self._threads, _LEAST_CELLS // self.table.game.cells)
        with self.model.playing(), torch.no_grad():
            outputs = self.model(self._tensor(planes))
            estimates = torch.stack([outputs.values, outputs.wins.softmax(1)], dim=1)
        return outputs, by_player(estimates.float().cpu().numpy(), movers[:, None])

    def _run_at(self, step: int) -> tuple[Outputs, Floats]:
        return self._run(self.table.rows, self._movers[step], self._planes[step])

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.model.device)

    def has_win_logits(self) -> bool:
        return self._run_at(0)[0].win_logits is not None

    def _mean_over_faces(self, actions: Ints) -> tuple[Ints, Floats]:
        """The games in which a roll follows the action, and their estimates before it is made."""
        games, rows = self.table.foresee(actions)
        if not len(games):
            return games, np.empty((0, 2, self.table.game.players), np.float32)
        planes = np.empty((len(rows), *self._observer.shape), np.int8)
        estimates = self._run(rows, np.empty(len(rows), np.int64), planes)[1]
        return games, estimates.reshape(len(games), -1, *estimates.shape[1:]).mean(axis=1)

    def roll(self, win_share: float) -> Steps:
        game, length = self.table.game, self._settings.rollout
        estimates = np.empty((*self._movers.shape, 2, game.players), np.float32)
        choices, outcomes, before_rolls = [], [], []
        for step in range(length):
            outputs, estimates[step] = self._run_at(step)
            masks = self._tensor(masks_of(game.rules, self.table.rows, game.actions))
            log_policy = masked_log_softmax(outputs.logits, masks)
            actions = sample_actions(log_policy)[:, None]
            choices.append((masks, actions, log_policy.gather(1, actions)[:, 0]))
            chosen = actions[:, 0].cpu().numpy()
            self.table.refuse_illegal(
                self.table.rows, chosen, "the network, whose logits are not finite"
            )
            if game.faces and self._settings.average_rolls:
                before_rolls.append(self._mean_over_faces(chosen))
            outcomes.append(self.table.step(chosen))
        estimates[length] = self._run_at(length)[1]

        rewards, ended, winners = map(np.stack, zip(*outcomes, strict=True))
        won = winners[..., None] == np.arange(game.players)
        wins = np.where(winners[..., None] == NOBODY, ended[..., None] / game.players, won)
        paid = np.stack([rewards, wins], axis=2, dtype=np.float32)
        for step, (games, expected) in enumerate(before_rolls):
            paid[step, games] -= (estimates[step + 1, games] - expected) * ~ended[
                step, games, None, None
            ]
        (for_reward, values), (for_win, win_probabilities) = (
            self._assess(estimates[:, :, kind], paid[:, :, kind], ended) for kind in (0, 1)
        )
        mixed = _standardised((1 - win_share) * for_reward + win_share * for_win)
        return Steps(
            self._tensor(self._planes[:-1]).flatten(0, 1),
            *map(torch.cat, zip(*choices, strict=True)),
            *(self._tensor(part).flatten(0, 1) for part in (mixed, values, win_probabilities)),
        )

    def _assess(self, estimates: Floats, paid: Floats, ended: Array) -> tuple[Floats, Floats]:
        """The movers' advantages, and each seat's targets, from the estimates by player."""
        movers = self._movers[:-1]
        own, every = (
            by_seat(advantages(estimates, paid, ended, blend), movers)
            for blend in (self._settings.gae_lambda, self._settings.value_lambda)
        )
        return _standardised(own[..., 0]), every + by_seat(estimates[:-1], movers)
