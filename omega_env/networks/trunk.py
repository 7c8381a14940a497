"""The message passing of the `graph` network, for one position at a time.

Each node has a row of `width` numbers:

    row = leaky_relu(features @ stem + bias)
    row += leaky_relu(row @ own + sum over linked nodes of (row @ sent) + top @ pool + bias)
    logit = row . query

The middle line is one hop. `top` is the maximum of all rows and 0, and `query` comes from the
step's features. With a plain ReLU, half of the hops' units would die in training.

With the planes `groups`, each node also aggregates a message from every group of stones that it
touches, so that the ends of a long group inform each other in one hop:

    message = [sum, top] of the rows of the nodes that touch the group @ its colour's matrix
"""

from typing import Any, NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Planes
from omega_env.core.graph import LIMIT
from omega_env.core.row import MAX_LINKED, MAX_PLAYERS
from omega_env.jit import helper, inlined, scratch, vectors
from omega_env.jit.pointers import packed
from omega_env.jit.vectors import LANES, add_to, aligned_zeros, larger, load, multiply, splat, store
from omega_env.networks.stem import StemCache, leaky_relu, make_stem_cache, run_stem

GROUP_PLANES = 2  # the last of all: a stone's colour, and its group's number within that colour
COLOUR, NUMBER = -2, -1
_HEXAGONAL = 6  # links
_MOST_GROUPS = 1 + MAX_PLAYERS * LIMIT


class Board(NamedTuple):
    square_of: Array  # (cells,)
    links: Array  # (cells, offsets): a cell, or the number of cells where there is none


class Groups(NamedTuple):
    """One thread's memory. Groups that touch a node are numbered from 1, colour by colour."""

    firsts: Array  # by colour less 1, and then one past the last group
    touches: Array  # each a node and a group, in the order of the nodes
    touch_count: Array  # (1,)
    pooled: Floats  # (hops, groups, 2 * width)
    messages: Floats  # (groups, width)


def most_groups(players: int) -> int:
    return 1 + players * LIMIT


class Trunk(NamedTuple):
    stem: Floats  # (cell features, width)
    hops: Floats  # (hops, width, 2 * width): `own`, and `sent` beside it
    pools: Floats  # (hops, width, width)
    biases: Floats  # (1 + hops, width)
    groups: Floats  # (hops, colours, 2 * width, width), or empty if the planes show no groups
    number: Array  # (1,), which no other weights in this process have had


class TrunkBuffers(NamedTuple):
    """One thread's memory. Nodes are numbered in the order of their cells."""

    node_count: Array  # (1,)
    cell_of: Array  # by node
    square_of: Array
    links: Array  # by node: a node, or the number of cells where there is none
    stem: StemCache
    rows: Floats  # (hops + 1, nodes, width): before each hop, and after the last
    tops: Floats  # (hops + 1, width)
    messages: Floats  # (nodes + 1, 2 * width); the last row stays 0, for missing links
    shift: Floats  # (1, width)
    groups: Groups


def make_trunk_buffers(
    board: Board, players: int, features: int, width: int, hops: int
) -> TrunkBuffers:
    cells, layers, most = len(board.square_of), hops + 1, most_groups(players)
    groups = Groups(
        firsts=np.ones(players + 1, np.uint64),
        touches=np.zeros((board.links.size + 1, 2), np.uint16),
        touch_count=np.zeros(1, np.int64),
        pooled=aligned_zeros(hops, most, 2 * width),
        messages=aligned_zeros(most, width),
    )
    buffers = TrunkBuffers(
        node_count=np.zeros(1, np.int64),
        cell_of=np.zeros(cells + 1, np.uint16),
        square_of=np.zeros(cells, np.uint16),
        links=np.zeros_like(board.links),
        stem=make_stem_cache(cells, features, width),
        rows=aligned_zeros(layers, cells, width),
        tops=aligned_zeros(layers, width),
        messages=aligned_zeros(cells + 1, 2 * width),
        shift=aligned_zeros(1, width),
        groups=packed(groups),
    )
    return packed(buffers)


@inlined
def _list_touches(board: Board, planes: Planes, node_cells: Array, groups: Groups) -> None:
    """Find which of the nodes, which are on `node_cells`, touch which groups.

    A caller's planes may hold anything, so a colour or a number out of range is no group.
    """
    cells, players, touches = len(board.square_of), len(groups.firsts) - 1, groups.touches
    group_of, last_node = scratch(np.uint16, MAX_LINKED), scratch(np.int16, _MOST_GROUPS)
    most = 0
    for cell in range(cells):
        stone = planes[board.square_of[cell]]
        colour, number = int(stone[COLOUR]), int(np.int64(stone[NUMBER]))
        number *= (colour > 0) & (colour <= players) & (number > 0)
        group_of[cell], most = ((colour - 1) * LIMIT + number) * (number > 0), max(most, number)
    group_of[cells] = count = 0
    for group in range(1 + players * LIMIT):
        last_node[group] = -1
    for node in range(len(node_cells)):
        last_node[0] = node  # so that what is no group never counts
        for link in range(board.links.shape[1]):
            group = group_of[board.links[node_cells[node], link]]
            touches[np.uint64(count), 0], touches[np.uint64(count), 1] = node, group
            count += last_node[group] != node
            last_node[group] = node
    groups.touch_count[0] = count

    renumbered, free = scratch(np.uint16, _MOST_GROUPS), 1
    for colour in range(players):
        for group in range(colour * LIMIT + 1, colour * LIMIT + 1 + most):
            renumbered[np.uint64(group)] = free
            free += last_node[np.uint64(group)] >= 0
        groups.firsts[colour + 1] = free
    for touch in range(count):
        touches[touch, 1] = renumbered[touches[touch, 1]]


@helper
def _aggregate_groups(matrices: Floats, buffers: TrunkBuffers, hop: int) -> None:
    """Add to each node's own message those of the groups that it touches."""
    groups, rows = buffers.groups, buffers.rows[hop]
    pooled, touches, width = groups.pooled[hop], groups.touch_count[0], rows.shape[1]
    for column in range(0, 2 * width, LANES):
        for group in range(groups.firsts[-1]):
            store(pooled, group, column, splat(0.0))
    for touch in range(touches):
        node, group = groups.touches[touch, 0], groups.touches[touch, 1]
        for column in range(0, width, LANES):
            row, at_top = load(rows, node, column), width + column
            add_to(pooled, group, column, row)
            # Adding 0 keeps the compiler from a masked store, which stalls the next load.
            store(pooled, group, at_top, larger(load(pooled, group, at_top) + splat(0.0), row))
    for colour in range(len(matrices)):
        first, last = groups.firsts[colour], groups.firsts[colour + 1]
        multiply(pooled[first:last], matrices[colour], groups.messages[first:])
    for touch in range(touches):
        node, group = groups.touches[touch, 0], groups.touches[touch, 1]
        for column in range(0, width, LANES):
            add_to(buffers.messages, node, column, load(groups.messages, group, column))


@inlined
def _sum_first(count: int, links: Array, matrix: Floats, column: int) -> Any:
    total = load(matrix, links[0], column)
    for link in range(1, count):
        total += load(matrix, links[link], column)
    return total


@inlined
def sum_linked(links: Array, node: int, matrix: Floats, column: int) -> Any:
    if links.shape[1] == _HEXAGONAL:  # with a constant count, the compiler unrolls the loop
        return _sum_first(_HEXAGONAL, links[node], matrix, column)
    return _sum_first(links.shape[1], links[node], matrix, column)


@inlined
def _read_nodes(board: Board, planes: Planes, buffers: TrunkBuffers) -> int:
    cells, node_of, nodes = len(board.square_of), scratch(np.uint16, MAX_LINKED), 0
    for cell in range(cells):
        is_node = planes[board.square_of[cell], 0] != 0
        buffers.cell_of[np.uint64(nodes)] = cell
        node_of[cell] = cells + (nodes - cells) * is_node
        nodes += is_node
    node_of[cells], buffers.node_count[0] = cells, nodes
    for node in range(nodes):
        cell = buffers.cell_of[node]
        buffers.square_of[node] = board.square_of[cell]
        for link in range(board.links.shape[1]):
            buffers.links[node, link] = node_of[board.links[cell, link]]
    return nodes


@inlined
def _embed(trunk: Trunk, planes: Planes, buffers: TrunkBuffers, nodes: int) -> None:
    """Fill in the first rows and their top, and the first hop's messages."""
    cache, rows, width = buffers.stem, buffers.rows[0], trunk.stem.shape[1]
    run_stem(trunk, cache, planes, buffers.square_of[:nodes])
    for column in range(0, width, LANES):
        top = splat(0.0)
        for node in range(nodes):
            slot = cache.slot_of[node]
            row = load(cache.rows, slot, column)
            top = larger(row, top)
            store(rows, node, column, row)
            for half in (column, width + column):
                store(buffers.messages, node, half, load(cache.messages, slot, half))
        store(buffers.tops, 0, column, top)


@helper
def _update_rows(trunk: Trunk, buffers: TrunkBuffers, hop: int, nodes: int) -> None:
    before, rows, width = buffers.rows[hop], buffers.rows[hop + 1], trunk.stem.shape[1]
    multiply(buffers.tops[hop : hop + 1], trunk.pools[hop], buffers.shift)
    for column in range(0, width, LANES):
        shift = load(buffers.shift, 0, column) + load(trunk.biases, hop + 1, column)
        top = splat(0.0)
        for node in range(nodes):
            own = load(buffers.messages, node, column) + shift
            sent = sum_linked(buffers.links, node, buffers.messages, width + column)
            row = load(before, node, column) + leaky_relu(own + sent)
            store(rows, node, column, row)
            top = larger(row, top)
        store(buffers.tops, hop + 1, column, top)


@inlined
def run_trunk(trunk: Trunk, board: Board, planes: Planes, buffers: TrunkBuffers) -> int:
    """Fill `buffers` from one position's `planes[square]`, and return its number of nodes."""
    nodes = _read_nodes(board, planes, buffers)
    if len(trunk.groups):
        _list_touches(board, planes, buffers.cell_of[:nodes], buffers.groups)
    _embed(trunk, planes, buffers, nodes)
    for hop in range(len(trunk.hops)):
        if hop:
            multiply(buffers.rows[hop, :nodes], trunk.hops[hop], buffers.messages)
        if len(trunk.groups):
            _aggregate_groups(trunk.groups[hop], buffers, hop)
        _update_rows(trunk, buffers, hop, nodes)
    return nodes


@inlined
def read_out(
    query: Floats, buffers: TrunkBuffers, nodes: int, logits: Floats, pooled: Floats
) -> None:
    """Write each node's logit at its cell, 0 elsewhere, and the rows' sum and top in `pooled`."""
    last, width = len(buffers.rows) - 1, buffers.shift.shape[1]
    rows = buffers.rows[last]
    for cell in range(len(rows)):
        logits[cell] = 0
    for node in range(nodes):
        product = splat(0.0)
        for column in range(0, width, LANES):
            product += load(rows, node, column) * load(query, 0, column)
        logits[buffers.cell_of[node]] = vectors.sum_lanes(product)
    for column in range(0, width, LANES):
        total = splat(0.0)
        for node in range(nodes):
            total += load(rows, node, column)
        store(pooled, 0, column, total)
        store(pooled, 1, column, load(buffers.tops, last, column))
