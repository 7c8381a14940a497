"""Spreads the compiled `graph` network over threads, for playing and for training alike."""

from collections.abc import Callable
from typing import NamedTuple

from omega_env.arrays import Array
from omega_env.batching.threads import map_slices, per_thread
from omega_env.core.game import Game
from omega_env.networks.head import Buffers, make_buffers
from omega_env.networks.weights import Weights

_buffers_of_this_thread = per_thread(make_buffers)


class Driver(NamedTuple):
    """One set of weights on one board."""

    game: Game
    weights: Weights
    threads: int | None
    #: A thread takes positions with at least this many cells in all, or waking it would not pay.
    least_cells: int

    def run(self, kernel: Callable[..., None], *arrays: Array) -> None:
        """Call `kernel(weights, buffers, *arrays)` on slices of arrays with a row per position."""

        def job(buffers: Buffers, part: slice) -> None:
            kernel(self.weights, buffers, *(array[part] for array in arrays))

        self.spread(job, len(arrays[0]))

    def spread(self, job: Callable[[Buffers, slice], None], count: int, runs: int = 1) -> None:
        """Call `job` on slices of `count` items, each of which `runs` the network so often."""
        shapes = self.weights.trunk.stem.shape, len(self.weights.trunk.hops)

        def run(part: slice) -> None:
            job(_buffers_of_this_thread(self.game, *shapes), part)

        least = max(1, self.least_cells // (self.game.cells * runs))
        map_slices(run, count, self.threads, least)
