"""The compiled network's gradient over a batch, and the network as one step of torch's autograd."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from omega_env.arrays import Array, Floats, Planes
from omega_env.batching.threads import per_thread
from omega_env.compiling.jit import kernel
from omega_env.compiling.vectors import aligned_zeros
from omega_env.core.game import Game
from omega_env.networks.driver import Driver
from omega_env.networks.head import Buffers, run_network
from omega_env.networks.predictor import forwards
from omega_env.networks.weights import (
    gather_weights,
    make_weights,
    rescale,
    widened_shape,
)
from omega_training.models.graph.backwards import (
    Backprop,
    add_gradient,
    make_gradient_buffers,
    transpose,
)
from omega_training.models.model import as_arrays

_CELLS_IN_A_PART = 8192
_MOST_PARTS = 64  # each has a gradient of its own

_d_buffers_of_this_thread = per_thread(make_gradient_buffers)


def driver_for(game: Game, arrays: Mapping[str, Array], threads: int) -> Driver:
    """For a learner's batches, which are large enough to be shared out in large parts."""
    return Driver(game, make_weights(arrays), threads, _CELLS_IN_A_PART // 2)


def summed_gradients(
    job: Callable[[Backprop, slice], None],
    game: Game,
    arrays: Mapping[str, Array],
    count: int,
    threads: int,
) -> dict[str, Tensor]:
    """The sum of what `job` adds to its gradient, over each part of a batch of `count` positions.

    The parts depend only on the size of the batch, so the number of threads changes no result.
    """
    driver = driver_for(game, arrays, threads)
    transposed, width = transpose(driver.weights), len(driver.weights.out)
    parts = min(count, _MOST_PARTS, math.ceil(count * game.cells / _CELLS_IN_A_PART))
    sums = {name: aligned_zeros(parts, *widened_shape(one)) for name, one in arrays.items()}

    def run_parts(buffers: Buffers, some: slice) -> None:
        d_buffers = _d_buffers_of_this_thread(game.cells, game.players, width)
        for part in range(some.start, some.stop):
            gradient = gather_weights({name: by_part[part] for name, by_part in sums.items()})
            positions = slice(count * part // parts, count * (part + 1) // parts)
            job(Backprop(driver.weights, transposed, buffers, d_buffers, gradient), positions)

    driver.spread(run_parts, parts, runs=max(1, count // max(1, parts)))
    totals = {name: sums[name][..., : one.shape[-1]].sum(0) for name, one in arrays.items()}
    return {name: torch.from_numpy(total) for name, total in rescale(totals).items()}


@kernel
def _backwards(backprop: Backprop, planes: Planes, d_outputs: Floats) -> None:
    """Running forwards again takes less than fetching the first run's rows from main memory."""
    weights, buffers = backprop.weights, backprop.buffers
    for game in range(len(planes)):
        nodes = run_network(weights, buffers, planes[game], buffers.outputs[0])
        add_gradient(backprop, nodes, d_outputs[game])


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(
        saved: Any,
        game: Game,
        planes: Planes,
        threads: int,
        names: tuple[str, ...],
        *tensors: Tensor,
    ) -> Tensor:
        arrays = as_arrays(dict(zip(names, tensors, strict=True)))
        outputs = torch.empty(len(planes), game.actions + 2 * game.players)
        driver_for(game, arrays, threads).run(forwards, planes, outputs.numpy())
        saved.save_for_backward(*tensors)
        saved.batch = game, planes, threads, names
        return outputs

    @staticmethod
    def backward(saved: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        game, planes, threads, names = saved.batch
        arrays = as_arrays(dict(zip(names, saved.saved_tensors, strict=True)))
        by_game = d_outputs[0].contiguous().numpy()

        def job(backprop: Backprop, part: slice) -> None:
            _backwards(backprop, planes[part], by_game[part])

        gradients = summed_gradients(job, game, arrays, len(planes), threads)
        return None, None, None, None, *gradients.values()


def run_compiled(game: Game, planes: Tensor, weights: Mapping[str, Tensor], threads: int) -> Tensor:
    """A row for each position, as `run_network` writes it, through which autograd can pass."""
    by_square = planes.to(torch.int8).contiguous().flatten(1, 2).numpy()
    outputs: Tensor = _Step.apply(  # type: ignore[no-untyped-call]
        game, by_square, threads, tuple(weights), *weights.values()
    )
    return outputs
