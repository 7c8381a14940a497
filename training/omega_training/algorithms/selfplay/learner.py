"""One rollout on each board and one round of updates at a time."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from omega_env.agents import make_agent
from omega_env.agents.protocol import BatchAgent
from omega_env.batching.paying import Payer
from omega_env.errors import InputError
from omega_training.algorithms.learner import Footprint, Learner, Need, Setup
from omega_training.algorithms.selfplay.losses import LOSSES, losses
from omega_training.algorithms.selfplay.rollout import Roller, Steps
from omega_training.algorithms.selfplay.settings import SELF, SelfPlay
from omega_training.algorithms.selfplay.table import Table
from omega_training.algorithms.trial import try_options
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.graph import GraphNetwork
from omega_training.models.model import Model
from omega_training.settings.curricula import Board, opponent_names, stage_at
from omega_training.settings.schema import Config
from omega_training.settings.values import value_at

_MAX_GRADIENT_NORM = 1.0


class SelfPlayLearner(Learner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._settings: SelfPlay = setup.config.settings
        self._optimiser = setup.optimiser()
        self._parameters = list(setup.model.network.parameters())
        self._threads = torch.get_num_threads()
        self._names = opponent_names(self._settings.curriculum)
        opponents = [None if name == SELF else make_agent(name) for name in self._names]
        self._rollers = [self._roller(board, opponents) for board in self._settings.boards]

    def _roller(self, board: Board, opponents: list[BatchAgent | None]) -> Roller:
        settings, game = self._settings, self.setup.config.make_game(**board.options)
        model = self.setup.model.for_game(game, "the network, and so each of selfplay.boards,")
        try_options(game, reward=settings.reward, shaped=settings.shaped)
        for opponent in filter(None, opponents):
            opponent.check(game)
        if isinstance(model.network, GraphNetwork):
            model.network.threads = self._threads
        table = Table(game, board.games, Payer(game, settings.reward, settings.shaped), opponents)
        roller = Roller(table, model, settings, self._threads)
        if any(settings.win_share.values()) and not roller.has_win_logits():
            raise InputError("selfplay.win_share needs a network with win logits; set it to 0")
        return roller

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        settings, rng = self._settings, np.random.default_rng(seed)
        stage = stage_at(settings.curriculum, steps)
        shares = np.array([stage.opponents.get(name, 0.0) for name in self._names])
        pairs = zip(settings.boards, self._rollers, strict=True)
        rollers = [roller for board, roller in pairs if board.is_active(steps)]
        batches: list[tuple[Model, Steps]] = []
        with self._torch_threads():
            for roller in rollers:
                roller.table.prepare(rng, shares)
                rolled = roller.roll(value_at(settings.win_share, steps))
                # Neighbours in a rollout are different games, so a batch needs no shuffling.
                for first in range(0, len(rolled.actions), settings.batch_size):
                    batch = rolled.take(slice(first, first + settings.batch_size))
                    batches.append((roller.model, batch))
            figures = self._learn(batches, steps, rng)
        if wins := [won for roller in rollers for won in roller.table.wins]:
            figures["win_rate"] = float(np.mean(wins))
        return sum(len(batch.actions) for _, batch in batches), figures

    def _learn(
        self, batches: list[tuple[Model, Steps]], steps: int, rng: np.random.Generator
    ) -> dict[str, float]:
        settings, config = self._settings, self.setup.config
        entropy_weight = value_at(settings.entropy_weight, steps)
        weights = [1.0, -entropy_weight, settings.value_weight, settings.win_weight, 0.0]
        by_loss = torch.tensor(weights, device=self.setup.model.device)
        self._optimiser.set_learning_rate(value_at(config.learning_rate, steps))
        found = []
        for _ in range(settings.epochs):
            for index in rng.permutation(len(batches)):
                parts = losses(*batches[index], settings.clip_range)
                self._optimiser.zero_grad()
                parts.backward(by_loss)
                torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM, foreach=True)
                self._optimiser.step()
                found.append(parts.detach())
        return dict(zip(LOSSES, torch.stack(found).mean(0).tolist(), strict=True))

    @contextlib.contextmanager
    def _torch_threads(self) -> Iterator[None]:
        """Beside the graph network's own threads, torch's would only spin and wait."""
        is_compiled = isinstance(self.setup.model.network, GraphNetwork)
        torch.set_num_threads(1 if is_compiled else self._threads)
        try:
            yield
        finally:
            torch.set_num_threads(self._threads)

    def _games(self) -> Tensors:
        """Views of the tables' own arrays."""
        return {
            f"games/{board}/{name}": torch.from_numpy(array)
            for board, roller in enumerate(self._rollers)
            for name, array in roller.table.state().items()
        }

    def state(self) -> Tensors:
        return prefixed("optimiser", self._optimiser.tensors()) | self._games()

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        for name, view in self._games().items():
            view.copy_(state[name].view(view.shape))
        for roller in self._rollers:
            roller.table.check()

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
        }

    @classmethod
    def memory(cls, config: Config, footprint: Footprint) -> dict[str, Need]:
        settings: SelfPlay = config.settings
        steps = (settings.rollout + 1) * sum(board.games for board in settings.boards)
        batch = min(settings.batch_size, steps)
        return {
            "selfplay.boards": Need(steps * footprint.observation),
            "selfplay.batch_size": Need(batch * footprint.activations, on_device=True),
        }
