"""The compiled gradient of the `graph` network, and the network as one step of torch's autograd.

Each position goes backwards straight after it has gone forwards, while it is in the processor's
cache. A name that starts with `d` is the loss's gradient with respect to what the rest of it names.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from omega_env._utils.arrays import Array, Floats, Planes
from omega_env.batching.threads import per_thread
from omega_env.core.game import Game
from omega_env.core.row import MAX_ACTIONS
from omega_env.jit import helper, inlined, kernel, scratch, vectors
from omega_env.jit.pointers import call, packed
from omega_env.jit.vectors import LANES, add_product, add_to, if_greater, load, splat, store
from omega_env.networks import head
from omega_env.networks.driver import Driver
from omega_env.networks.head import Buffers
from omega_env.networks.stem import LEAK, read_features
from omega_env.networks.trunk import Trunk, TrunkBuffers, most_groups, sum_linked
from omega_env.networks.weights import Weights, gather_weights, load_weights, make_weights, rescale
from omega_training.models.model import as_arrays


class Transposed(NamedTuple):
    """The matrices that a gradient passes through."""

    hops: Floats
    pools: Floats
    groups: Floats
    gains: Floats
    hidden: Floats  # only the part that sees the pooled rows
    out: Floats


def _transposes(weights: Weights) -> list[Floats]:
    trunk, pooled = weights.trunk, weights.hidden[: 2 * len(weights.out)]
    matrices = trunk.hops, trunk.pools, trunk.groups, weights.gains, pooled, weights.out
    return [matrix.swapaxes(-1, -2) for matrix in matrices]


class GradientBuffers(NamedTuple):
    """One thread's memory for the gradients of what `Buffers` holds."""

    rows: Floats  # (nodes, width)
    groups: Floats  # (groups, 2 * width), of what they pool
    shift: Floats  # (1, width)
    pooled: Floats  # (1, 2 * width)
    hidden: Floats  # (1, width)
    finals: Floats  # (1, LANES)
    out: Floats  # (1, LANES)


@per_thread
def _gradient_buffers(cells: int, players: int, width: int) -> GradientBuffers:
    shapes = [(cells, width), (most_groups(players), 2 * width)]
    shapes += [(1, columns) for columns in (width, 2 * width, width, LANES, LANES)]
    return packed(GradientBuffers(*(vectors.aligned_zeros(*shape) for shape in shapes)))


class Backprop(NamedTuple):
    """All that one thread needs to run positions forwards and backwards."""

    forwards: Callable[..., None]
    weights: Weights
    transposed: Transposed
    buffers: Buffers
    d_buffers: GradientBuffers
    gradient: Weights


@inlined
def _back_through_extras(backprop: Backprop, d_logits: Floats, d_hidden: Floats) -> None:
    buffers, extras, d_extras = backprop.buffers, backprop.weights.extras, backprop.gradient.extras
    for extra, d_logit in enumerate(d_logits[len(buffers.board.square_of) :]):
        for column in range(len(d_hidden)):
            d_extras[extra, column] += d_logit * buffers.hidden[0, column]
            d_hidden[column] += d_logit * extras[extra, column]


@inlined
def _back_through_head(backprop: Backprop, d_outputs: Floats) -> None:
    transposed, buffers, d_buffers = backprop.transposed, backprop.buffers, backprop.d_buffers
    d = backprop.gradient
    players, width = buffers.players, buffers.hidden.shape[1]
    actions, d_out, d_finals = len(d_outputs) - 2 * players, d_buffers.out[0], d_buffers.finals[0]
    store(d_buffers.out, 0, 0, splat(0.0))
    store(d_buffers.finals, 0, 0, splat(0.0))
    for action in range(len(buffers.board.square_of), actions):
        d_out[2 * players] += d_outputs[action]
    for seat in range(players):
        colour, d_value = head.colour_at(buffers, seat), d_outputs[actions + seat]
        d_out[colour], d_out[players + colour] = d_value, d_outputs[actions + players + seat]
        d_finals[colour] += d_value
        d_finals[head.best_rival(buffers.finals[0], players, colour)] -= d_value

    add_product(buffers.hidden.T, d_buffers.out, d.out)
    vectors.multiply(d_buffers.out, transposed.out, d_buffers.hidden)
    if len(d.extras):
        _back_through_extras(backprop, d_outputs[:actions], d_buffers.hidden[0])
    for column in range(0, width, LANES):
        slope = if_greater(load(buffers.hidden, 0, column), splat(0.0), splat(1.0), splat(LEAK))
        store(d_buffers.hidden, 0, column, load(d_buffers.hidden, 0, column) * slope)
    add_product(buffers.summary.T, d_buffers.hidden, d.hidden)
    vectors.multiply(d_buffers.hidden, transposed.hidden, d_buffers.pooled)
    for column in range(2 * width):
        d_buffers.pooled[0, column] *= (np.float32(1) - abs(buffers.summary[0, column])) ** 2
    add_product(buffers.pooled[:1].T, d_buffers.finals, d.gains)
    add_product(d_buffers.finals, transposed.gains, d_buffers.pooled)


@helper
def _unpool(trunk: TrunkBuffers, layer: int, nodes: int, d_tops: Floats, d_rows: Floats) -> None:
    """The gradient of each number of the top goes to the first node that has it."""
    rows, zero = trunk.rows[layer], splat(0.0)
    for column in range(0, d_rows.shape[1], LANES):
        top, unclaimed = load(trunk.tops, layer, column), load(d_tops, 0, column)
        for node in range(nodes):
            row = load(rows, node, column)
            claimed = if_greater(top, row, zero, unclaimed)
            add_to(d_rows, node, column, claimed)
            unclaimed = if_greater(top, row, unclaimed, zero)


@inlined
def _back_through_read_out(
    buffers: Buffers, nodes: int, d_logits: Floats, d_buffers: GradientBuffers
) -> None:
    """Leaves the query's gradient in `d_buffers.shift`."""
    trunk, width = buffers.trunk, d_buffers.rows.shape[1]
    last = len(trunk.rows) - 1
    rows = trunk.rows[last]
    for column in range(0, width, LANES):
        query, d_query = load(buffers.query, 0, column), splat(0.0)
        d_total = load(d_buffers.pooled, 0, column) * splat(head.PART_SCALE)
        for node in range(nodes):
            d_logit = splat(d_logits[node])
            store(d_buffers.rows, node, column, d_logit * query + d_total)
            d_query += d_logit * load(rows, node, column)
        store(d_buffers.shift, 0, column, d_query)
    _unpool(trunk, last, nodes, d_buffers.pooled[:, width:], d_buffers.rows)


@helper
def _back_through_groups(
    transposed: Floats, hop: int, trunk: TrunkBuffers, d_buffers: GradientBuffers, d: Floats
) -> None:
    """From the gradient of the aggregated messages, which is in `trunk.messages`."""
    groups, d_rows, d_pooled = trunk.groups, d_buffers.rows, d_buffers.groups
    pooled, d_messages, width, zero = groups.pooled[hop], groups.messages, len(d[0, 0]), splat(0.0)
    for column in range(0, width, LANES):
        for group in range(groups.firsts[-1]):
            store(d_messages, group, column, zero)
        for touch in range(groups.touch_count[0]):
            node, group = groups.touches[touch, 0], groups.touches[touch, 1]
            add_to(d_messages, group, column, load(trunk.messages, node, column))
    for colour in range(len(d)):
        first, last = groups.firsts[colour], groups.firsts[colour + 1]
        add_product(pooled[first:last].T, d_messages[first:], d[colour])
        vectors.multiply(d_messages[first:last], transposed[colour], d_pooled[first:])
    rows = trunk.rows[hop]
    for column in range(0, width, LANES):
        for touch in range(groups.touch_count[0]):
            node, group = groups.touches[touch, 0], groups.touches[touch, 1]
            row, top = load(rows, node, column), load(pooled, group, width + column)
            unclaimed = load(d_pooled, group, width + column)  # as in `_unpool`
            store(d_pooled, group, width + column, if_greater(top, row, unclaimed, zero))
            d_row = load(d_pooled, group, column) + if_greater(top, row, zero, unclaimed)
            add_to(d_rows, node, column, d_row)


@inlined
def _back_through_hop(backprop: Backprop, hop: int, nodes: int) -> None:
    transposed, d_buffers = backprop.transposed, backprop.d_buffers
    trunk, d = backprop.buffers.trunk, backprop.gradient.trunk
    d_rows, d_shift, d_messages = d_buffers.rows, d_buffers.shift, trunk.messages
    width, before, after = d_rows.shape[1], trunk.rows[hop], trunk.rows[hop + 1]
    for column in range(0, width, LANES):
        total = splat(0.0)
        for node in range(nodes):
            old, new = load(before, node, column), load(after, node, column)
            d_own = load(d_rows, node, column) * if_greater(new, old, splat(1.0), splat(LEAK))
            store(d_messages, node, column, d_own)
            total += d_own
        store(d_shift, 0, column, total)
        add_to(d.biases, hop + 1, column, total)
        for node in range(nodes):  # links run both ways, so summing over them is its own reverse
            d_sent = sum_linked(trunk.links, node, d_messages, column)
            store(d_messages, node, width + column, d_sent)
    add_product(before[:nodes].T, d_messages, d.hops[hop])
    add_product(d_messages[:nodes], transposed.hops[hop], d_rows)
    add_product(trunk.tops[hop : hop + 1].T, d_shift, d.pools[hop])
    vectors.multiply(d_shift, transposed.pools[hop], trunk.shift)
    _unpool(trunk, hop, nodes, trunk.shift, d_rows)
    if len(d.groups):
        _back_through_groups(transposed.groups[hop], hop, trunk, d_buffers, d.groups[hop])


@inlined
def _back_through_stem(trunk: TrunkBuffers, planes: Planes, d_rows: Floats, d: Trunk) -> None:
    nodes, inputs, rows, zero = trunk.node_count[0], trunk.stem.inputs, trunk.rows[0], splat(0.0)
    for node in range(nodes):
        read_features(planes, trunk.square_of[node], inputs, node)
    for column in range(0, d_rows.shape[1], LANES):
        total = zero
        for node in range(nodes):
            slope = if_greater(load(rows, node, column), zero, splat(1.0), splat(LEAK))
            d_row = load(d_rows, node, column) * slope
            store(d_rows, node, column, d_row)
            total += d_row
        add_to(d.biases, 0, column, total)
    add_product(inputs[:nodes].T, d_rows, d.stem)


@inlined
def run_forwards(backprop: Backprop, planes: Planes) -> None:
    """For a batch of one position, whose outputs it leaves in `buffers.outputs`."""
    call(backprop.forwards, backprop.weights, backprop.buffers, planes, backprop.buffers.outputs)


@helper
def add_gradient(backprop: Backprop, planes: Planes, d_outputs: Floats) -> None:
    """Add to the gradient, for the position that has last been run forwards."""
    buffers, d_buffers, d = backprop.buffers, backprop.d_buffers, backprop.gradient
    nodes, d_logits = buffers.trunk.node_count[0], scratch(np.float32, MAX_ACTIONS)  # by node
    _back_through_head(backprop, d_outputs)
    for node in range(nodes):
        d_logits[node] = d_outputs[buffers.trunk.cell_of[node]]
        if len(d.extras):
            action = head.action_at(buffers, planes, node, len(d_outputs) - 2 * buffers.players)
            d_logits[node] += d_outputs[action] if action >= 0 else 0
    _back_through_read_out(buffers, nodes, d_logits, d_buffers)
    add_product(buffers.step.T, d_buffers.shift, d.queries)
    for hop in range(len(d.trunk.hops) - 1, -1, -1):
        _back_through_hop(backprop, hop, nodes)
    _back_through_stem(buffers.trunk, planes, d_buffers.rows, d.trunk)


Job = Callable[[Backprop, slice], None]
_CELLS_IN_A_PART = 8192
_MOST_PARTS = 64  # each has a gradient of its own


def driver_for(game: Game, arrays: Mapping[str, Array], threads: int) -> Driver:
    """For a learner's batches, which are large enough to be shared out in large parts."""
    return Driver(game, make_weights(arrays), threads, _CELLS_IN_A_PART // 2)


class Workspace:
    """The memory for a network's updates, kept because making it anew would slow each one."""

    def __init__(self, game: Game, shapes: tuple[tuple[str, tuple[int, ...]], ...]) -> None:
        self._shapes = dict(shapes)
        self.driver = driver_for(game, {name: np.zeros(shape) for name, shape in shapes}, 1)
        blanks = (vectors.aligned_zeros(*one.shape) for one in _transposes(self.driver.weights))
        self._transposed = packed(Transposed(*blanks))
        self._sums: list[dict[str, Floats]] = []  # for each part of a batch
        self._gradients: list[Weights] = []  # the same, for compiled code

    def summed_gradients(self, job: Job, count: int) -> dict[str, Tensor]:
        """The sum of what `job` adds to its gradient, over each part of `count` positions.

        The parts depend only on that count, so the number of threads changes no result.
        """
        driver, game, shapes = self.driver, self.driver.game, self._shapes
        parts = max(1, min(count, _MOST_PARTS, math.ceil(count * game.cells / _CELLS_IN_A_PART)))
        while len(self._sums) < parts:
            self._sums.append({name: vectors.widened_zeros(*shapes[name]) for name in shapes})
            self._gradients.append(gather_weights(self._sums[-1]))
        for name, matrix in zip(Transposed._fields, _transposes(driver.weights), strict=True):
            getattr(self._transposed, name)[...] = matrix
        network = driver.linked_forwards, driver.weights, self._transposed

        def run_parts(some: slice) -> None:
            d_buffers = _gradient_buffers(game.cells, game.players, len(driver.weights.out))
            for part in range(some.start, some.stop):
                for total in self._sums[part].values():
                    total.fill(0)
                backprop = Backprop(*network, driver.buffers(), d_buffers, self._gradients[part])
                job(packed(backprop), slice(count * part // parts, count * (part + 1) // parts))

        driver.spread(run_parts, parts, runs=max(1, count // parts))
        totals = {name: self._sums[0][name][..., : shapes[name][-1]].copy() for name in shapes}
        for sums in self._sums[1:parts]:
            for name, total in totals.items():
                total += sums[name][..., : total.shape[-1]]
        return {name: torch.from_numpy(total) for name, total in rescale(totals).items()}


_workspaces = per_thread(Workspace)


def workspace_for(game: Game, arrays: Mapping[str, Array], threads: int) -> Workspace:
    """It holds these weights until this thread next asks for one."""
    workspace = _workspaces(game, tuple((name, array.shape) for name, array in arrays.items()))
    load_weights(workspace.driver.weights, arrays)
    workspace.driver.threads = threads
    return workspace


@kernel
def _backwards(backprop: Backprop, planes: Planes, d_outputs: Floats) -> None:
    """Running forwards again takes less than fetching the first run's rows from main memory."""
    for game in range(len(planes)):
        run_forwards(backprop, planes[game : game + 1])
        add_gradient(backprop, planes[game], d_outputs[game])


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(
        saved: Any, game: Game, planes: Planes, threads: int, names: list[str], *tensors: Tensor
    ) -> Tensor:
        arrays = as_arrays(dict(zip(names, tensors, strict=True)))
        outputs = torch.from_numpy(workspace_for(game, arrays, threads).driver.forwards(planes))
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

        gradients = workspace_for(game, arrays, threads).summed_gradients(job, len(planes))
        return None, None, None, None, *gradients.values()


def run_compiled(game: Game, planes: Tensor, weights: Mapping[str, Tensor], threads: int) -> Tensor:
    """A row for each position, as `head.forwards` writes it, through which autograd can pass."""
    by_square = planes.to(torch.int8).contiguous().flatten(1, 2).numpy()
    outputs: Tensor = _Step.apply(  # type: ignore[no-untyped-call]
        game, by_square, threads, list(weights), *weights.values()
    )
    return outputs
