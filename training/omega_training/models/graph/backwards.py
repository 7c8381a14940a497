"""The gradient of the `graph` network for one position, straight after it has run forwards.

A name that starts with `d` is the loss's gradient with respect to what the rest of it names.
"""

from typing import NamedTuple

import numpy as np

from omega_env.arrays import Floats
from omega_env.compiling.jit import helper, inlined
from omega_env.compiling.vectors import (
    LANES,
    add_product,
    aligned_zeros,
    if_greater,
    load,
    multiply,
    splat,
    store,
)
from omega_env.networks.head import PART_SCALE, Desk, best_rival, colour_at
from omega_env.networks.trunk import LEAK, Trunk, Work, sum_linked
from omega_env.networks.weights import Weights, aligned_copy


class Transposed(NamedTuple):
    """The matrices that a gradient passes through."""

    hops: Floats
    pools: Floats
    gains: Floats
    hidden: Floats  # only the part that sees the pooled rows
    out: Floats


def transpose(weights: Weights) -> Transposed:
    trunk, pooled = weights.trunk, weights.hidden[: 2 * len(weights.out)]
    matrices = trunk.hops, trunk.pools, weights.gains, pooled, weights.out
    return Transposed(*(aligned_copy(matrix.swapaxes(-1, -2)) for matrix in matrices))


class Slate(NamedTuple):
    """One thread's memory for the gradients of what a `Desk` holds."""

    rows: Floats  # (nodes, width)
    shift: Floats  # (1, width)
    pooled: Floats  # (1, 2 * width)
    hidden: Floats  # (1, width)
    finals: Floats  # (1, LANES)
    out: Floats  # (1, LANES)


def make_slate(desk: Desk) -> Slate:
    cells, width = desk.work.rows.shape[1:]
    lengths = width, 2 * width, width, LANES, LANES
    return Slate(aligned_zeros(cells, width), *(aligned_zeros(1, length) for length in lengths))


@inlined
def _back_through_head(
    transposed: Transposed, desk: Desk, d_outputs: Floats, slate: Slate, d: Weights
) -> None:
    players, width = desk.players, desk.hidden.shape[1]
    actions, d_out, d_finals = len(d_outputs) - 2 * players, slate.out[0], slate.finals[0]
    store(slate.out, 0, 0, splat(0.0))
    store(slate.finals, 0, 0, splat(0.0))
    for action in range(len(desk.board.square_of), actions):
        d_out[2 * players] += d_outputs[action]
    for seat in range(players):
        colour, d_value = colour_at(desk, seat), d_outputs[actions + seat]
        d_out[colour], d_out[players + colour] = d_value, d_outputs[actions + players + seat]
        d_finals[colour] += d_value
        d_finals[best_rival(desk.finals[0], players, colour)] -= d_value

    add_product(desk.hidden.T, slate.out, d.out)
    multiply(slate.out, transposed.out, slate.hidden)
    for column in range(0, width, LANES):
        slope = if_greater(load(desk.hidden, 0, column), splat(0.0), splat(1.0), splat(LEAK))
        store(slate.hidden, 0, column, load(slate.hidden, 0, column) * slope)
    add_product(desk.summary.T, slate.hidden, d.hidden)
    multiply(slate.hidden, transposed.hidden, slate.pooled)
    for column in range(2 * width):
        slate.pooled[0, column] *= (np.float32(1) - abs(desk.summary[0, column])) ** 2
    add_product(desk.pooled[:1].T, slate.finals, d.gains)
    add_product(slate.finals, transposed.gains, slate.pooled)


@helper
def _unpool(work: Work, layer: int, nodes: int, d_tops: Floats, d_rows: Floats) -> None:
    """The gradient of each number of the top goes to the first node that has it."""
    rows, zero = work.rows[layer], splat(0.0)
    for column in range(0, d_rows.shape[1], LANES):
        top, unclaimed = load(work.tops, layer, column), load(d_tops, 0, column)
        for node in range(nodes):
            row = load(rows, node, column)
            claimed = if_greater(top, row, zero, unclaimed)
            store(d_rows, node, column, load(d_rows, node, column) + claimed)
            unclaimed = if_greater(top, row, unclaimed, zero)


@inlined
def _back_through_read_out(desk: Desk, nodes: int, d_outputs: Floats, slate: Slate) -> None:
    """Leaves the query's gradient in `slate.shift`."""
    work, width = desk.work, slate.rows.shape[1]
    last = len(work.rows) - 1
    rows = work.rows[last]
    for column in range(0, width, LANES):
        query, d_query = load(desk.query, 0, column), splat(0.0)
        d_total = load(slate.pooled, 0, column) * splat(PART_SCALE)
        for node in range(nodes):
            d_logit = splat(d_outputs[work.cell_of[node]])
            store(slate.rows, node, column, d_logit * query + d_total)
            d_query += d_logit * load(rows, node, column)
        store(slate.shift, 0, column, d_query)
    _unpool(work, last, nodes, slate.pooled[:, width:], slate.rows)


@inlined
def _back_through_hop(
    transposed: Transposed, hop: int, work: Work, nodes: int, slate: Slate, d: Trunk
) -> None:
    d_rows, d_shift, d_messages = slate.rows, slate.shift, work.messages
    width, before, after = d_rows.shape[1], work.rows[hop], work.rows[hop + 1]
    for column in range(0, width, LANES):
        total = splat(0.0)
        for node in range(nodes):
            old, new = load(before, node, column), load(after, node, column)
            d_own = load(d_rows, node, column) * if_greater(new, old, splat(1.0), splat(LEAK))
            store(d_messages, node, column, d_own)
            total += d_own
        store(d_shift, 0, column, total)
        store(d.biases, hop + 1, column, load(d.biases, hop + 1, column) + total)
        for node in range(nodes):  # links run both ways, so summing over them is its own reverse
            d_sent = sum_linked(work.links, node, d_messages, column)
            store(d_messages, node, width + column, d_sent)
    add_product(before[:nodes].T, d_messages, d.hops[hop])
    add_product(d_messages[:nodes], transposed.hops[hop], d_rows)
    add_product(work.tops[hop : hop + 1].T, d_shift, d.pools[hop])
    multiply(d_shift, transposed.pools[hop], work.shift)
    _unpool(work, hop, nodes, work.shift, d_rows)


@inlined
def _back_through_stem(work: Work, nodes: int, d_rows: Floats, d: Trunk) -> None:
    rows, zero = work.rows[0], splat(0.0)
    for column in range(0, d_rows.shape[1], LANES):
        total = zero
        for node in range(nodes):
            slope = if_greater(load(rows, node, column), zero, splat(1.0), splat(LEAK))
            d_row = load(d_rows, node, column) * slope
            store(d_rows, node, column, d_row)
            total += d_row
        store(d.biases, 0, column, load(d.biases, 0, column) + total)
    add_product(work.inputs[:nodes].T, d_rows, d.stem)


@helper
def add_gradient(
    transposed: Transposed, desk: Desk, nodes: int, d_outputs: Floats, slate: Slate, d: Weights
) -> None:
    """Add to `d`, for the position that `run_network` has left on the desk."""
    _back_through_head(transposed, desk, d_outputs, slate, d)
    _back_through_read_out(desk, nodes, d_outputs, slate)
    add_product(desk.step.T, slate.shift, d.queries)
    for hop in range(len(transposed.hops) - 1, -1, -1):
        _back_through_hop(transposed, hop, desk.work, nodes, slate, d.trunk)
    _back_through_stem(desk.work, nodes, slate.rows, d.trunk)
