"""How the nodes that touch one group of stones hear from each other, however far apart they are.

    message = [sum, top] of the rows of the nodes that touch the group @ its colour's matrix

In each hop, a node hears the message of every group that it touches.
"""

from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Floats, Planes
from omega_env.compiling.jit import helper, inlined, scratch
from omega_env.compiling.vectors import LANES, aligned_zeros, larger, load, multiply, splat, store
from omega_env.core.graph import LIMIT
from omega_env.core.row import MAX_ACTIONS

GROUP_PLANES = 2  # the last of all: a stone's colour, and its group's number within that colour
COLOUR, NUMBER = -2, -1


class Board(NamedTuple):
    square_of: Array  # (cells,)
    links: Array  # (cells, offsets): a cell, or the number of cells where there is none


class Groups(NamedTuple):
    """One thread's memory. Groups are numbered from 1, colour by colour."""

    firsts: Array  # by colour less 1, and then one past the last group
    touches: Array  # each a node and a group, in the order of the nodes
    touch_count: Array  # (1,)
    last_node: Array  # by group, while `touches` is made
    pooled: Floats  # (hops, groups, 2 * width)
    messages: Floats  # (groups, width)


def most_groups(players: int) -> int:
    return 1 + players * LIMIT


def make_groups(board: Board, players: int, width: int, hops: int) -> Groups:
    most = most_groups(players)
    return Groups(
        firsts=np.ones(players + 1, np.uint64),
        touches=np.zeros((board.links.size + 1, 2), np.uint16),
        touch_count=np.zeros(1, np.int64),
        last_node=np.zeros(most, np.int16),
        pooled=aligned_zeros(hops, most, 2 * width),
        messages=aligned_zeros(most, width),
    )


@inlined
def _read_groups(board: Board, planes: Planes, firsts: Array, group_of: Array) -> None:
    """A caller's planes may hold anything, so a colour or a number out of range is no group."""
    cells = len(board.square_of)
    for cell in range(cells + 1):
        group_of[cell] = 0
    for colour in range(1, len(firsts)):
        first, count = np.int64(firsts[colour - 1]), 0
        for cell in range(cells):
            stone = planes[board.square_of[cell]]
            number = max(stone[NUMBER], 0) * (stone[COLOUR] == colour)
            group_of[cell] += (first + number - 1) * (number > 0)
            count = max(count, number)
        firsts[colour] = first + count


@helper
def list_touches(board: Board, planes: Planes, node_cells: Array, groups: Groups) -> None:
    """Find which of the nodes, which are on `node_cells`, touch which groups."""
    group_of, count = scratch(np.uint16, MAX_ACTIONS), 0
    _read_groups(board, planes, groups.firsts, group_of)
    for group in range(groups.firsts[-1]):
        groups.last_node[group] = -1
    for node in range(len(node_cells)):
        groups.last_node[0] = node  # so that what is no group never counts
        for link in range(board.links.shape[1]):
            group = group_of[board.links[node_cells[node], link]]
            groups.touches[np.uint64(count), 0], groups.touches[np.uint64(count), 1] = node, group
            count += groups.last_node[group] != node
            groups.last_node[group] = node
    groups.touch_count[0] = count


@helper
def hear_groups(matrices: Floats, groups: Groups, hop: int, rows: Floats, heard: Floats) -> None:
    """Add to each node's row of `heard` the messages of the groups that it touches."""
    pooled, touches, width = groups.pooled[hop], groups.touch_count[0], rows.shape[1]
    for column in range(0, 2 * width, LANES):
        for group in range(groups.firsts[-1]):
            store(pooled, group, column, splat(0.0))
    for column in range(0, width, LANES):
        for touch in range(touches):
            node, group = groups.touches[touch, 0], groups.touches[touch, 1]
            row, at_top = load(rows, node, column), width + column
            store(pooled, group, column, load(pooled, group, column) + row)
            store(pooled, group, at_top, larger(load(pooled, group, at_top), row))
    for colour in range(len(matrices)):
        first, last = groups.firsts[colour], groups.firsts[colour + 1]
        multiply(pooled[first:last], matrices[colour], groups.messages[first:])
    for column in range(0, width, LANES):
        for touch in range(touches):
            node, group = groups.touches[touch, 0], groups.touches[touch, 1]
            message = load(groups.messages, group, column)
            store(heard, node, column, load(heard, node, column) + message)
