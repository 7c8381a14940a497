"""One process's part of an iteration: a rollout on each board, and one round of updates."""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np
import torch

from omega_env.agents import make_agent
from omega_env.agents.protocol import BatchAgent
from omega_env.batching.paying import Payer
from omega_env.batching.planes import observer_for
from omega_env.errors import InputError
from omega_training.algorithms.selfplay.losses import LOSSES, Objective, Steps
from omega_training.algorithms.selfplay.rollout import Roller
from omega_training.algorithms.selfplay.runners import Runner, runner_for
from omega_training.algorithms.selfplay.settings import SELF, SelfPlay
from omega_training.algorithms.selfplay.table import Table
from omega_training.algorithms.trial import try_options
from omega_training.distributed.group import Gradients, Group
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.graph import GraphNetwork
from omega_training.models.model import Model
from omega_training.models.optimiser import Optimiser
from omega_training.settings.curricula import Board, opponent_names, stage_at
from omega_training.settings.schema import Config
from omega_training.settings.values import value_at

_MAX_GRADIENT_NORM = 1.0


class Replica:
    """A network, its optimiser, and the games of one rank among `size`. By default, all games."""

    def __init__(
        self, config: Config, model: Model, threads: int, rank: int = 0, size: int = 1
    ) -> None:
        self._config, self._model, self._threads = config, model, threads
        self._rank, self._size = rank, size
        self._settings: SelfPlay = config.settings
        self._optimiser = Optimiser(model.network, config.weight_decay, config.optimiser)
        self._parameters = list(model.network.parameters())
        self._names = opponent_names(self._settings.curriculum)
        opponents = [None if name == SELF else make_agent(name) for name in self._names]
        self._rollers = [self._roller(board, opponents) for board in self._settings.boards]

    def _roller(self, board: Board, opponents: list[BatchAgent | None]) -> Roller:
        settings, game = self._settings, self._config.make_game(**board.options)
        model = self._model.for_game(game, "the network, and so each of selfplay.boards,")
        try_options(game, reward=settings.reward, shaped=settings.shaped)
        for opponent in filter(None, opponents):
            opponent.check(game)
        if isinstance(model.network, GraphNetwork):
            model.network.threads = self._threads
        games = len(range(self._rank, board.games, self._size))
        payer = Payer(game, settings.reward, settings.shaped)
        table = Table(game, games, payer, opponents, settings.opening)
        runner = runner_for(model, self._threads)
        if any(settings.win_share.values()) and not runner.has_win_logits:
            raise InputError("selfplay.win_share needs a network with win logits; set it to 0")
        return Roller(table, runner, observer_for(game, model.planes).shape[-1], settings)

    def iterate(
        self, steps: int, seed: int, group: Group | None = None
    ) -> tuple[int, dict[str, float]]:
        """The steps and the figures of the whole group, whose ranks all get the same seed."""
        settings, rng = self._settings, np.random.default_rng(seed)
        luck = rng if group is None else rng.spawn(group.size)[group.rank]
        stage = stage_at(settings.curriculum, steps)
        shares = np.array([stage.opponents.get(name, 0.0) for name in self._names])
        pairs = zip(settings.boards, self._rollers, strict=True)
        active = [(board, roller) for board, roller in pairs if board.is_active(steps)]
        gradients = None if group is None else Gradients(self._parameters, group)
        batches: list[tuple[Runner, Steps]] = []
        with self._torch_threads():
            for board, roller in active:
                roller.table.prepare(luck, shares)
                rolled = roller.roll(value_at(settings.win_share, steps), luck)
                batches += [(roller.runner, batch) for batch in self._cut(rolled, board)]
            means = self._learn(batches, steps, rng, gradients)

        wins = [won for _, roller in active for won in roller.table.wins]
        totals = torch.tensor([*means, sum(wins), len(wins)], dtype=torch.float64)
        if group:
            group.average(totals)
        *means, won, played = totals.tolist()
        figures = dict(zip(LOSSES, means, strict=True))
        if played:
            figures["win_rate"] = won / played
        if gradients:
            figures |= {"update_bytes": gradients.bytes, "exchange_seconds": gradients.seconds}
        return settings.rollout * sum(board.games for board, _ in active), figures

    def _cut(self, rolled: Steps, board: Board) -> list[Steps]:
        """This rank's part of each batch, so every rank makes the same number of updates.

        Neighbours in a rollout are different games, so a batch needs no shuffling.
        """
        own, whole = len(rolled.actions), self._settings.rollout * board.games
        firsts = [first * own // whole for first in range(0, whole, self._settings.batch_size)]
        return [rolled.take(slice(*ends)) for ends in itertools.pairwise([*firsts, own])]

    def _learn(
        self,
        batches: list[tuple[Runner, Steps]],
        steps: int,
        rng: np.random.Generator,
        gradients: Gradients | None,
    ) -> list[float]:
        settings = self._settings
        entropy_weight = value_at(settings.entropy_weight, steps)
        weights = entropy_weight, settings.value_weight, settings.win_weight
        objective = Objective(*map(float, (settings.clip_range, *weights)))
        self._optimiser.set_learning_rate(value_at(self._config.learning_rate, steps))
        found = []
        for _ in range(settings.epochs):
            for index in rng.permutation(len(batches)):
                runner, batch = batches[index]
                self._optimiser.zero_grad()
                found.append(runner.learn(batch, objective).mean(0))
                if gradients:
                    gradients.average()
                torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM, foreach=True)
                self._optimiser.step()
        return list(np.mean(found, axis=0))

    @contextlib.contextmanager
    def _torch_threads(self) -> Iterator[None]:
        """Beside the graph network's own threads, torch's would only spin and wait."""
        before, is_compiled = torch.get_num_threads(), isinstance(self._model.network, GraphNetwork)
        torch.set_num_threads(1 if is_compiled else self._threads)
        try:
            yield
        finally:
            torch.set_num_threads(before)

    def games(self) -> Tensors:
        """Views of the tables' own arrays, each with a row for each game."""
        return {
            f"games/{board}/{name}": torch.from_numpy(array)
            for board, roller in enumerate(self._rollers)
            for name, array in roller.table.state().items()
        }

    def state(self) -> Tensors:
        return prefixed("optimiser", self._optimiser.tensors()) | self.games()

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        for name, view in self.games().items():
            view.copy_(state[name].view(view.shape))
        for roller in self._rollers:
            roller.table.check()
