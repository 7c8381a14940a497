"""Running a network on one board for the learner: any network in torch, and `graph` without it.

A network's outputs for a position are one row: the logits, then the values and the win logits.
"""

import functools
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from omega_env.arrays import Array, Floats, Planes, Rows
from omega_env.batching.planes import observer_for
from omega_env.batching.threads import map_slices
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core.row import PLAYER
from omega_env.networks.head import Buffers, run_network
from omega_env.networks.planes import describe
from omega_env.networks.weights import Weights
from omega_training.algorithms.selfplay.losses import LOSSES, Objective, Steps, judge, judge_steps
from omega_training.models.graph import GraphNetwork
from omega_training.models.graph.backwards import Backprop, add_gradient
from omega_training.models.graph.compiled import driver_for, summed_gradients
from omega_training.models.model import Model

_LEAST_CELLS = 4096  # for a thread: observing fewer takes no longer than waking it


class Runner(Protocol):
    has_win_logits: bool

    def predict(self, rows: Rows, planes: Planes) -> Floats:
        """The outputs for these positions, whose planes are written for `learn` to read."""

    def learn(self, steps: Steps, objective: Objective) -> Array:
        """Set the parameters' gradients of the mean loss, and return each step's `LOSSES`."""


class TorchRunner:
    def __init__(self, model: Model, threads: int) -> None:
        self._model = model
        self._observer = observer_for(model.game, model.planes)
        self._threads = threads if self._observer.suits_threads else 1
        with model.playing(), torch.no_grad():
            planes = self._tensor(np.zeros((1, *self._observer.shape), np.int8))
            self.has_win_logits = model(planes).win_logits is not None

    def _tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self._model.device)

    def _run(self, planes: Planes) -> Tensor:
        outputs = self._model(self._tensor(planes).view(len(planes), *self._observer.shape))
        return torch.cat([outputs.logits, outputs.values, outputs.wins], dim=1).float()

    def predict(self, rows: Rows, planes: Planes) -> Floats:
        def fill(part: slice) -> None:
            self._observer.fill(rows[part], rows[part, PLAYER].astype(np.int64), planes[part])

        map_slices(fill, len(rows), self._threads, _LEAST_CELLS // self._model.game.cells)
        with self._model.playing(), torch.no_grad():
            return self._run(planes).cpu().numpy()

    def learn(self, steps: Steps, objective: Objective) -> Array:
        if not self.has_win_logits:
            objective = objective._replace(win_weight=0.0)
        outputs = self._run(steps.planes)
        d_outputs = np.empty(outputs.shape, np.float32)
        losses = np.empty((len(outputs), len(LOSSES)))
        judge_steps(objective, steps, outputs.detach().cpu().numpy(), d_outputs, losses)
        outputs.backward(self._tensor(d_outputs / len(outputs)))
        losses[:, LOSSES.index("win_loss")] *= self.has_win_logits
        return losses


@kernel
def _predict(
    rules: Rules, weights: Weights, buffers: Buffers, rows: Rows, planes: Planes, outputs: Floats
) -> None:
    for game in range(len(rows)):
        describe(rules, rows[game], rows[game, PLAYER], planes[game], len(weights.trunk.stem))
        run_network(weights, buffers, planes[game], outputs[game])


@kernel
def _learn(
    backprop: Backprop, objective: Objective, steps: Steps, d_outputs: Floats, losses: Array
) -> None:
    weights, buffers = backprop.weights, backprop.buffers
    for step in range(len(losses)):
        nodes = run_network(weights, buffers, steps.planes[step], buffers.outputs)
        judge(objective, steps, step, buffers.outputs, d_outputs, losses[step])
        add_gradient(backprop, nodes, d_outputs)


class GraphRunner:
    """Each thread takes its positions all the way, so that little waits for Python."""

    has_win_logits = True

    def __init__(self, model: Model, threads: int) -> None:
        self._model, self._threads = model, threads

    def predict(self, rows: Rows, planes: Planes) -> Floats:
        game = self._model.game
        outputs = np.empty((len(rows), game.actions + 2 * game.players), np.float32)
        driver = driver_for(game, self._model.arrays(), self._threads)
        driver.run(functools.partial(_predict, game.rules), rows, planes, outputs)
        return outputs

    def learn(self, steps: Steps, objective: Objective) -> Array:
        count = len(steps.actions)
        losses = np.empty((count, len(LOSSES)))

        def job(backprop: Backprop, part: slice) -> None:
            d_outputs = np.empty_like(backprop.buffers.outputs)
            _learn(backprop, objective, steps.take(part), d_outputs, losses[part])

        totals = summed_gradients(job, self._model.game, self._model.arrays(), count, self._threads)
        trained = {name: p for name, p in self._model.network.named_parameters() if p.requires_grad}
        # By way of autograd, so that the parameters' hooks run.
        torch.autograd.backward([*trained.values()], [totals[name].div_(count) for name in trained])
        return losses


def runner_for(model: Model, threads: int) -> Runner:
    is_compiled = model.device.type == "cpu" and model.precision == torch.float32
    if type(model.network) is GraphNetwork and is_compiled:
        return GraphRunner(model, threads)
    return TorchRunner(model, threads)
