"""The trunk of the `graph` network over a batch, forwards and backwards, in compiled code.

The backward pass runs each position forwards again, which takes less than fetching what the
first pass worked out from main memory.
"""

from typing import NamedTuple

from omega_env.arrays import Floats, Planes
from omega_env.compiling.jit import helper, inlined, kernel
from omega_env.compiling.vectors import LANES, add_product, if_greater, load, multiply, splat, store
from omega_env.networks.trunk import LEAK, Board, Trunk, Work, read_out, run_trunk, sum_linked


class Sheet(NamedTuple):
    """What the trunk takes and gives for each position, or the gradients of those."""

    queries: Floats  # (N, 1, width)
    logits: Floats  # (N, cells)
    pooled: Floats  # (N, 2, width)


@kernel
def forwards(
    trunk: Trunk, board: Board, planes: Planes, sheet: Sheet, work: Work, first: int, last: int
) -> None:
    for game in range(first, last):
        nodes = run_trunk(trunk, board, planes[game], work)
        read_out(sheet.queries[game], work, nodes, sheet.logits[game], sheet.pooled[game])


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
def _back_through_read_out(
    queries: Floats, work: Work, nodes: int, d_sheet: Sheet, game: int, d_rows: Floats
) -> None:
    last, d_pooled = len(work.rows) - 1, d_sheet.pooled[game]
    rows = work.rows[last]
    for column in range(0, d_rows.shape[1], LANES):
        query, d_total, d_query = (
            load(queries[game], 0, column),
            load(d_pooled, 0, column),
            splat(0.0),
        )
        for node in range(nodes):
            d_logit = splat(d_sheet.logits[game, work.cell_of[node]])
            store(d_rows, node, column, d_logit * query + d_total)
            d_query += d_logit * load(rows, node, column)
        store(d_sheet.queries[game], 0, column, d_query)
    _unpool(work, last, nodes, d_pooled[1:], d_rows)


@inlined
def _back_through_hop(
    flipped: Trunk, hop: int, work: Work, nodes: int, d_rows: Floats, d: Trunk
) -> None:
    width, zero, d_messages = d_rows.shape[1], splat(0.0), work.messages
    before, after, d_shift = work.rows[hop], work.rows[hop + 1], work.d_shift
    for column in range(0, width, LANES):
        total = zero
        for node in range(nodes):
            rose = load(after, node, column), load(before, node, column)
            d_own = load(d_rows, node, column) * if_greater(
                rose[0], rose[1], splat(1.0), splat(LEAK)
            )
            store(d_messages, node, column, d_own)
            total += d_own
        store(d_shift, 0, column, total)
        store(d.biases, hop + 1, column, load(d.biases, hop + 1, column) + total)
        for node in range(nodes):  # links run both ways, so summing over them is its own reverse
            store(
                d_messages, node, width + column, sum_linked(work.links, node, d_messages, column)
            )
    add_product(before[:nodes].T, d_messages, d.hops[hop])
    add_product(d_messages[:nodes], flipped.hops[hop], d_rows)
    add_product(work.tops[hop : hop + 1].T, d_shift, d.pools[hop])
    multiply(d_shift, flipped.pools[hop], work.shift)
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


@kernel
def backwards(
    trunk: Trunk,
    flipped: Trunk,
    board: Board,
    planes: Planes,
    queries: Floats,
    d_sheet: Sheet,
    d_trunk: Trunk,
    work: Work,
    first: int,
    last: int,
) -> None:
    """Write `d_sheet.queries` and add to `d_trunk`. `flipped` has the transposed matrices."""
    d_rows = work.d_rows
    for game in range(first, last):
        nodes = run_trunk(trunk, board, planes[game], work)
        _back_through_read_out(queries, work, nodes, d_sheet, game, d_rows)
        for hop in range(len(trunk.hops) - 1, -1, -1):
            _back_through_hop(flipped, hop, work, nodes, d_rows, d_trunk)
        _back_through_stem(work, nodes, d_rows, d_trunk)
