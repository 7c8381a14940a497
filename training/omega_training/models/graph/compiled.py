"""The compiled network over a batch, spread over threads, and as one step of torch's autograd."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from omega_env.arrays import Array, Floats, Planes
from omega_env.batching.threads import map_slices
from omega_env.compiling.jit import kernel
from omega_env.compiling.vectors import aligned_zeros
from omega_env.core.game import Game
from omega_env.networks.head import Desk, make_desk, run_network
from omega_env.networks.spares import Spares
from omega_env.networks.weights import (
    Weights,
    gather_weights,
    hop_scales,
    make_weights,
    widened_shape,
)
from omega_training.models.graph.backwards import (
    Slate,
    Transposed,
    add_gradient,
    make_slate,
    transpose,
)
from omega_training.models.model import as_arrays

_CELLS_IN_A_PART = 8192
_MOST_PARTS = 64  # each has a gradient of its own


class Bench(NamedTuple):
    """All that it takes to run positions forwards and backwards."""

    weights: Weights
    transposed: Transposed
    desk: Desk
    slate: Slate
    gradient: Weights


@kernel
def _forwards(weights: Weights, desk: Desk, planes: Planes, outputs: Floats) -> None:
    for game in range(len(planes)):
        run_network(weights, desk, planes[game], outputs[game])


@kernel
def _backwards(bench: Bench, planes: Planes, d_outputs: Floats) -> None:
    """Running forwards again takes less than fetching the first run's rows from main memory."""
    weights, transposed, desk, slate, gradient = bench
    for game in range(len(planes)):
        nodes = run_network(weights, desk, planes[game], desk.outputs)
        add_gradient(transposed, desk, nodes, d_outputs[game], slate, gradient)


class CompiledNetwork:
    """For one board. A batch's parts depend only on its size, so threads change no result."""

    def __init__(self, game: Game) -> None:
        self.game = game
        self._spares = Spares[tuple[Desk, Slate]]()

    def __call__(self, planes: Tensor, weights: Mapping[str, Tensor], threads: int) -> Tensor:
        """A row for each position, as `run_network` writes it."""
        by_square = planes.to(torch.int8).contiguous().flatten(1, 2).numpy()
        outputs: Tensor = _Step.apply(  # type: ignore[no-untyped-call]
            self, by_square, threads, tuple(weights), *weights.values()
        )
        return outputs

    def spread(
        self, job: Callable[[Desk, slice], None], weights: Weights, count: int, threads: int
    ) -> None:
        """Run `job` on each part of a batch."""
        self._spread(lambda _, part, desk, __: job(desk, part), weights, count, threads)

    def gradients(
        self,
        job: Callable[[Bench, slice], None],
        arrays: Mapping[str, Array],
        count: int,
        threads: int,
    ) -> dict[str, Tensor]:
        """The sum of what `job` adds to its bench's gradient, over each part of a batch."""
        weights, parts = make_weights(arrays), self._parts(count)
        transposed = transpose(weights)
        sums = {name: aligned_zeros(parts, *widened_shape(one)) for name, one in arrays.items()}

        def run(index: int, part: slice, desk: Desk, slate: Slate) -> None:
            gradient = gather_weights({name: by_part[index] for name, by_part in sums.items()})
            job(Bench(weights, transposed, desk, slate, gradient), part)

        self._spread(run, weights, count, threads)
        found = {name: sums[name][..., : one.shape[-1]].sum(0) for name, one in arrays.items()}
        found["hops"] *= hop_scales(len(weights.out))
        return {name: torch.from_numpy(array) for name, array in found.items()}

    def _parts(self, count: int) -> int:
        return min(count, _MOST_PARTS, math.ceil(count * self.game.cells / _CELLS_IN_A_PART))

    def _spread(
        self,
        job: Callable[[int, slice, Desk, Slate], None],
        weights: Weights,
        count: int,
        threads: int,
    ) -> None:
        parts = self._parts(count)

        def make_memory() -> tuple[Desk, Slate]:
            return (desk := make_desk(self.game, weights)), make_slate(desk)

        def run(some: slice) -> None:
            with self._spares.borrow(make_memory) as memory:
                for index in range(some.start, some.stop):
                    job(index, slice(count * index // parts, count * (index + 1) // parts), *memory)

        map_slices(run, parts, threads, 1)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(
        saved: Any,
        owner: CompiledNetwork,
        planes: Planes,
        threads: int,
        names: tuple[str, ...],
        *tensors: Tensor,
    ) -> Tensor:
        weights = make_weights(as_arrays(dict(zip(names, tensors, strict=True))))
        outputs = torch.empty(len(planes), owner.game.actions + 2 * owner.game.players)

        def job(desk: Desk, part: slice) -> None:
            _forwards(weights, desk, planes[part], outputs[part].numpy())

        owner.spread(job, weights, len(planes), threads)
        saved.save_for_backward(*tensors)
        saved.batch = owner, planes, threads, names
        return outputs

    @staticmethod
    def backward(saved: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        owner, planes, threads, names = saved.batch
        arrays = as_arrays(dict(zip(names, saved.saved_tensors, strict=True)))
        by_game = d_outputs[0].contiguous().numpy()

        def job(bench: Bench, part: slice) -> None:
            _backwards(bench, planes[part], by_game[part])

        return None, None, None, None, *owner.gradients(job, arrays, len(planes), threads).values()
