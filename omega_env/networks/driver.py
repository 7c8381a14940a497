"""Runs one set of the `graph` network's weights on one board, on as many threads as pay."""

import functools
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Floats, Planes, Rows
from omega_env.batching.planes import observer_for
from omega_env.batching.threads import map_slices
from omega_env.core.game import Game
from omega_env.core.row import PLAYER
from omega_env.jit import inlined, kernel, scratch
from omega_env.jit.dispatch import Rules
from omega_env.jit.pointers import call, linked, packed
from omega_env.networks.head import Buffers, buffers_for, forwards
from omega_env.networks.planes import Canvas, painter_for
from omega_env.networks.weights import Weights, planes_of
from omega_env.workers.ahead import compiling_ahead


class Pipeline(NamedTuple):
    """One thread's way from rows to outputs. Its kernels are linked, so each is compiled once."""

    paint: Callable[..., None]
    canvas: Canvas
    rows: Rows  # a batch of one, for a caller that keeps none
    planes: Planes  # likewise
    forwards: Callable[..., None]
    weights: Weights
    buffers: Buffers


@inlined
def run_row(rules: Rules, pipeline: Pipeline, row: Rows, planes: Planes, outputs: Floats) -> None:
    """Paint the mover's planes, and run the network on them. Each array is a batch of one."""
    mover = scratch(np.int64, 1)
    mover[0] = row[0, PLAYER]
    call(pipeline.paint, rules, pipeline.canvas, row, mover, planes)
    call(pipeline.forwards, pipeline.weights, pipeline.buffers, planes, outputs)


@kernel
def _run_rows(rules: Rules, pipeline: Pipeline, rows: Rows, planes: Planes, out: Floats) -> None:
    for at in range(len(rows)):
        run_row(rules, pipeline, rows[at : at + 1], planes[at : at + 1], out[at : at + 1])


def paint_start(planes: str, game: Game) -> None:
    observer_for(game, planes).observe_one(game.start(), 0)


class Driver:
    """A thread takes positions with at least `least_cells` in all, or waking it would not pay."""

    def __init__(self, game: Game, weights: Weights, threads: int | None, least_cells: int) -> None:
        self.game, self.weights, self.threads = game, weights, threads
        self._least_cells, self._local = least_cells, threading.local()

    def buffers(self) -> Buffers:
        """The calling thread's, as is the pipeline."""
        return buffers_for(self.game, self.weights.trunk.stem.shape, len(self.weights.trunk.hops))

    def pipeline(self) -> Pipeline:
        if not hasattr(self._local, "pipeline"):
            game, name = self.game, planes_of(self.weights)
            (paint, canvas), rows = painter_for(game, name), game.start()[None]
            planes = np.zeros((1, game.grid.squares, observer_for(game, name).shape[-1]), np.int8)
            with compiling_ahead(functools.partial(paint_start, name), game):
                network = self.linked_forwards, self.weights, self.buffers()
                paint = linked(paint, game.rules, canvas, rows, np.zeros(1, np.int64), planes)
            self._local.pipeline = packed(Pipeline(paint, canvas, rows, planes, *network))
        pipeline: Pipeline = self._local.pipeline
        return pipeline

    @functools.cached_property
    def linked_forwards(self) -> Callable[..., None]:
        buffers, planes = self.buffers(), np.empty((0, 0, 0), np.int8)
        return linked(forwards, self.weights, buffers, planes, buffers.outputs)

    def forwards(self, planes: Planes, rows: Rows | None = None) -> Floats:
        """The outputs for `planes[position, square]`, which are first painted if given `rows`."""
        outputs = np.empty((len(planes), self.game.actions + 2 * self.game.players), np.float32)

        def run(part: slice) -> None:
            if rows is None:
                forwards(self.weights, self.buffers(), planes[part], outputs[part])
            else:
                _run_rows(self.game.rules, self.pipeline(), rows[part], planes[part], outputs[part])

        self.spread(run, len(planes))
        return outputs

    def spread(self, job: Callable[[slice], None], count: int, runs: int = 1) -> None:
        """Call `job` on slices of `count` items, each of which `runs` the network so often."""
        map_slices(job, count, self.threads, max(1, self._least_cells // (self.game.cells * runs)))
