"""Running a network on one board for the learner: any network in torch, and `graph` without it.

A network's outputs for a position are one row: the logits, then the values and the win logits.
"""

import functools
from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from omega_env._utils.arrays import Array, Floats, Ints, Mask, Planes, Rows
from omega_env.batching.planes import observer_for
from omega_env.batching.threads import map_slices
from omega_env.core.row import MAX_ACTIONS, PLAYER
from omega_env.jit import kernel, scratch
from omega_env.networks.evaluator import run_rows
from omega_env.networks.head import run_network
from omega_env.networks.planes import COMPILED_PLANES
from omega_training.algorithms.selfplay.losses import (
    LOSSES,
    Objective,
    Samples,
    batch_losses,
    entropy_of,
    sample_losses,
    softmax,
)
from omega_training.models.graph import GraphNetwork
from omega_training.models.graph.compiled import (
    Backprop,
    add_gradient,
    driver_for,
    summed_gradients,
)
from omega_training.models.model import Model

_LEAST_CELLS = 4096  # for a thread: observing fewer takes no longer than waking it

#: The outputs for some positions, whose planes it writes for `Runner.backward` to read.
Predict = Callable[[Rows, Planes], Floats]


@kernel
def sample_actions(
    outputs: Floats,
    masks: Mask,
    draws: Array,
    actions: Ints,
    log_probabilities: Floats,
    entropies: Floats,
) -> None:
    """Sample each policy, with `draws` from 0 to 1. Where it is not finite, the action is -1."""
    probabilities = scratch(np.float32, MAX_ACTIONS)
    for game in range(len(actions)):
        logits = outputs[game, : masks.shape[1]]
        log_total, left, chosen = softmax(logits, masks[game], probabilities), draws[game], -1
        for action in range(len(logits)):
            chosen = action if (probabilities[action] > 0) & (left >= 0) else chosen
            left -= probabilities[action]
        actions[game], log_probabilities[game] = chosen, logits[chosen] - log_total
        entropies[game] = entropy_of(logits, log_total, probabilities)


@kernel
def values_by_player(outputs: Floats, rows: Rows, values: Floats) -> None:
    """Write in (games, 2, players) the values and the win probabilities."""
    players, wins = values.shape[2], scratch(np.float32, MAX_ACTIONS)
    for game in range(len(rows)):
        by_seat = outputs[game, outputs.shape[1] - 2 * players :]
        softmax(by_seat[players:], None, wins)
        for seat in range(players):
            player = (rows[game, PLAYER] + seat) % players
            values[game, 0, player], values[game, 1, player] = by_seat[seat], wins[seat]


class Runner(Protocol):
    has_win_logits: bool

    def predictor(self) -> Predict:
        """With the present weights. Ask again once they have changed."""

    def backward(self, samples: Samples, objective: Objective) -> Array:
        """Set the parameters' gradients of the mean loss, and return each sample's `LOSSES`."""

    def update_statistics(self, samples: Samples) -> None:
        """Move the running statistics of batch norm and the like, between two iterations."""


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
        return torch.cat([outputs.logits, outputs.values, outputs.wins], dim=1)

    def predictor(self) -> Predict:
        return self._predict

    def _predict(self, rows: Rows, planes: Planes) -> Floats:
        def fill(part: slice) -> None:
            self._observer.fill(rows[part], rows[part, PLAYER].astype(np.int64), planes[part])

        map_slices(fill, len(rows), self._threads, _LEAST_CELLS // self._model.game.cells)
        with self._model.playing(), torch.no_grad():
            return self._run(planes).cpu().numpy()

    def backward(self, samples: Samples, objective: Objective) -> Array:
        if not self.has_win_logits:
            objective = objective._replace(win_weight=0.0)
        with self._model.on_policy():
            outputs = self._run(samples.observations)
            d_outputs = np.empty(outputs.shape, np.float32)
            losses = np.empty((len(outputs), len(LOSSES)))
            batch_losses(objective, samples, outputs.detach().cpu().numpy(), d_outputs, losses)
            outputs.backward(self._tensor(d_outputs / len(outputs)))
        losses[:, LOSSES.index("win_loss")] *= self.has_win_logits
        return losses

    def update_statistics(self, samples: Samples) -> None:
        self._model.update_statistics(samples.observations.reshape(-1, *self._observer.shape))


@kernel
def _backward(
    backprop: Backprop, objective: Objective, samples: Samples, d_outputs: Floats, losses: Array
) -> None:
    weights, buffers, outputs = backprop.weights, backprop.buffers, backprop.buffers.outputs[0]
    for i in range(len(losses)):
        nodes = run_network(weights, buffers, samples.observations[i], outputs)
        sample_losses(objective, samples, i, outputs, d_outputs, losses[i])
        add_gradient(backprop, nodes, d_outputs)


class GraphRunner:
    """Each thread takes its positions all the way, so that little waits for Python."""

    has_win_logits = True

    def __init__(self, model: Model, threads: int) -> None:
        self._model, self._threads = model, threads

    def predictor(self) -> Predict:
        game = self._model.game
        driver = driver_for(game, self._model.arrays(), self._threads)

        def predict(rows: Rows, planes: Planes) -> Floats:
            outputs = np.empty((len(rows), game.actions + 2 * game.players), np.float32)
            driver.run(functools.partial(run_rows, game.rules), rows, planes, outputs)
            return outputs

        return predict

    def backward(self, samples: Samples, objective: Objective) -> Array:
        count = len(samples.actions)
        losses = np.empty((count, len(LOSSES)))

        def job(backprop: Backprop, part: slice) -> None:
            d_outputs = np.empty_like(backprop.buffers.outputs[0])
            _backward(backprop, objective, samples.take(part), d_outputs, losses[part])

        totals = summed_gradients(job, self._model.game, self._model.arrays(), count, self._threads)
        trained = {name: p for name, p in self._model.network.named_parameters() if p.requires_grad}
        # By way of autograd, so that the parameters' hooks run.
        torch.autograd.backward([*trained.values()], [totals[name].div_(count) for name in trained])
        return losses

    def update_statistics(self, samples: Samples) -> None:
        """It keeps none."""


def runner_for(model: Model, threads: int) -> Runner:
    is_compiled = model.device.type == "cpu" and model.precision == torch.float32
    if type(model.network) is GraphNetwork and model.planes in COMPILED_PLANES and is_compiled:
        return GraphRunner(model, threads)
    return TorchRunner(model, threads)
