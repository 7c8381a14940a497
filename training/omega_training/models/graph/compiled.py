"""The compiled trunk as one step of torch's autograd, spread over threads."""

import math
from typing import Any

import torch
from torch import Tensor

from omega_env.arrays import Planes
from omega_env.batching.threads import map_slices
from omega_env.compiling.vectors import aligned_zeros
from omega_env.core.game import Game
from omega_env.networks.planes import board_of
from omega_env.networks.spares import Spares
from omega_env.networks.trunk import Trunk, Work, make_work
from omega_training.models.graph import kernels

# Each part sums its own gradients, so the result is the same on any number of threads.
_CELLS_IN_A_PART = 4096


class CompiledTrunk:
    def __init__(self, game: Game) -> None:
        self.board = board_of(game)
        self._game = game
        self._works = Spares[Work]()

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledTrunk, (self._game,)

    def __call__(
        self, planes: Tensor, queries: Tensor, weights: tuple[Tensor, ...], threads: int
    ) -> tuple[Tensor, Tensor]:
        """Logits by cell, and the sum and the top of the rows: (N, cells) and (N, 2, width)."""
        by_square = planes.to(torch.int8).contiguous().flatten(1, 2).numpy()
        outputs: tuple[Tensor, Tensor] = _Step.apply(  # type: ignore[no-untyped-call]
            self, by_square, threads, queries, *weights
        )
        return outputs

    def spread(self, job: Any, trunk: Trunk, count: int, threads: int) -> list[Any]:
        """`job(work, first, last)` for each part of a batch, in order."""
        parts = math.ceil(count * len(self.board.square_of) / _CELLS_IN_A_PART)
        parts = min(parts, count)

        def run(some: slice) -> list[Any]:
            with self._works.borrow(lambda: make_work(trunk, self.board)) as work:
                return [
                    job(work, count * part // parts, count * (part + 1) // parts)
                    for part in range(some.start, some.stop)
                ]

        return [one for some in map_slices(run, parts, threads, 1) for one in some]


def _arrays(*tensors: Tensor) -> list[Any]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(
        saved: Any, owner: CompiledTrunk, planes: Planes, threads: int, *inputs: Tensor
    ) -> tuple[Tensor, Tensor]:
        queries, *weights = _arrays(*inputs)
        trunk, board, count = Trunk(*weights), owner.board, len(planes)
        logits = torch.zeros(count, len(board.square_of))
        pooled = torch.empty(count, 2, queries.shape[2])
        sheet = kernels.Sheet(queries, logits.numpy(), pooled.numpy())

        def job(work: Work, first: int, last: int) -> None:
            kernels.forwards(trunk, board, planes, sheet, work, first, last)

        owner.spread(job, trunk, count, threads)
        saved.save_for_backward(*inputs)
        saved.batch = owner, planes, threads
        return logits, pooled

    @staticmethod
    def backward(saved: Any, *d_outputs: Tensor) -> tuple[Tensor | None, ...]:
        owner, planes, threads = saved.batch
        queries, *weights = _arrays(*saved.saved_tensors)
        trunk, board = Trunk(*weights), owner.board
        flipped = Trunk(*_arrays(*(matrix.mT for matrix in saved.saved_tensors[1:])))
        d_queries = torch.zeros(queries.shape)
        d_sheet = kernels.Sheet(*_arrays(d_queries, *d_outputs))

        def job(work: Work, first: int, last: int) -> Trunk:
            d_trunk = Trunk(*(aligned_zeros(*matrix.shape) for matrix in trunk))
            kernels.backwards(
                trunk, flipped, board, planes, queries, d_sheet, d_trunk, work, first, last
            )
            return d_trunk

        parts = owner.spread(job, trunk, len(planes), threads)
        d_weights = (
            torch.from_numpy(sum(rest, first)) for first, *rest in zip(*parts, strict=True)
        )
        return None, None, None, d_queries, *d_weights
