"""What a stone on each free cell would join and gain, and what a second stone would then gain.

A gain is the change in the logarithm of a colour's score. A group goes by its first cell, and its
liberties are the free cells beside it. The free cells are called nodes, and are worked on in blocks
of one vector, since the branches of a loop over one node's neighbours cannot be predicted.
"""

import numpy as np

from omega_env._utils.arrays import Array, Row
from omega_env.core.graph import ONE
from omega_env.core.row import MAX_ACTIONS, OFF_BOARD
from omega_env.games.omega.rules import find_groups
from omega_env.jit import inlined, scratch
from omega_env.jit.dispatch import Rules
from omega_env.jit.int_vectors import IntVector, load_ints, look_up, store_ints, where
from omega_env.jit.vectors import LANES

# Logarithms are whole numbers, so that every machine gives the same planes.
FINE = 8  # bits below a plane's last
LOG = np.round(np.log(np.maximum(np.arange(2 * MAX_ACTIONS), 1)) * (ONE << FINE)).astype(np.int32)

MOST_TOUCHED = 3  # groups of one colour beside a cell
_BITS = 10  # hold a cell or a size, where one number has something more above them
_LOW = (1 << _BITS) - 1
_NOWHERE = -(1 << _BITS)  # as a place

# The rows of the matrix `nodes`, which has a column for each node. First, those for all colours:
CELL = 0
REGION = 1  # the size of its group of free cells
_PLACE = 2  # its square in a grid with one more column, in which no row runs on into the next
_NEAR = 3  # a bit for each block that holds a neighbour
_BESIDE = 4  # for each side, the neighbour's colour and group
# Then those for the colour that `join` last took:
JOINED = 10  # the size of the group that a stone there would be in
_LOG_JOINED = 11
GAIN = 12
_REACH = 13  # a bit for each block that holds a neighbour, or a liberty of a group that it touches
_TOUCHED = 14  # this and the rest are for each group that it touches; its own cell stands for none
SIZE = 17
LIBERTIES = 20
NODE_ROWS = 23


@inlined
def find_nodes(rules: Rules, board: Row, nodes: Array, stones: Array) -> int:
    """Count the nodes, and write in `stones` each group's size. The last block is padded."""
    group, size = scratch(np.uint16, MAX_ACTIONS), scratch(np.uint16, MAX_ACTIONS)
    seen_as, block_bit = scratch(np.int32, MAX_ACTIONS), scratch(np.int32, MAX_ACTIONS)
    find_groups(rules, board, group, size)
    stones[rules.cells] = block_bit[rules.cells] = count = 0
    seen_as[rules.cells] = OFF_BOARD << _BITS
    for cell in rules.by_patch[: rules.cells]:
        is_free = board[cell] == 0
        stones[cell] = size[cell] * ((group[cell] == cell) & (not is_free))
        seen_as[cell] = board[cell] << _BITS | group[cell]
        block_bit[cell] = is_free << count // LANES
        nodes[CELL, np.uint64(count)] = cell
        count += is_free

    for node in range(count):
        cell, near = np.uint16(nodes[CELL, node]), 0
        square = np.uint32(rules.square_of[cell])
        for side in range(6):
            nodes[_BESIDE + side, node] = seen_as[rules.neighbours[cell, side]]
            near |= block_bit[rules.neighbours[cell, side]]
        nodes[REGION, node], nodes[_NEAR, node] = size[group[cell]], near
        nodes[_PLACE, node] = square + square // np.uint32(rules.grid_columns)
    for node in range(count, (count + LANES - 1) // LANES * LANES):
        for row in range(JOINED):
            nodes[row, node] = 0
        nodes[CELL, node], nodes[_PLACE, node] = rules.cells, _NOWHERE
    return count


@inlined
def colour_beside(nodes: Array, side: int, first: int) -> IntVector:
    """For the block that begins with the node `first`, as below."""
    return load_ints(nodes, _BESIDE + side, first) >> _BITS


@inlined
def _find_touched(nodes: Array, colour: int, first: int) -> None:
    one = two = three = load_ints(nodes, CELL, first)
    for side in range(6):
        group = load_ints(nodes, _BESIDE + side, first) & _LOW
        is_new = (colour_beside(nodes, side, first) == colour) & (group != one) & (group != two)
        three, two = where(is_new, two, three), where(is_new, one, two)
        one = where(is_new, group, one)
    store_ints(nodes, _TOUCHED, first, one)
    store_ints(nodes, _TOUCHED + 1, first, two)
    store_ints(nodes, _TOUCHED + 2, first, three)


@inlined
def join(rules: Rules, nodes: Array, count: int, stones: Array, colour: int) -> None:
    """Fill in the rows of `nodes` that are for one colour."""
    liberties, blocks = scratch(np.int32, MAX_ACTIONS), scratch(np.int32, MAX_ACTIONS)
    for cell in range(rules.cells + 1):
        liberties[cell] = blocks[cell] = 0
    for first in range(0, count, LANES):
        _find_touched(nodes, colour, first)
    for node in range(count):
        for slot in range(MOST_TOUCHED):
            group = np.uint16(nodes[_TOUCHED + slot, node])
            liberties[group] += 1
            blocks[group] |= 1 << node // LANES

    for first in range(0, count, LANES):
        joined, logs, reach = 1, 0, load_ints(nodes, _NEAR, first)
        for slot in range(MOST_TOUCHED):
            groups = load_ints(nodes, _TOUCHED + slot, first)
            sizes = look_up(stones, groups)
            joined, logs = joined + sizes, logs + look_up(LOG, sizes)
            reach = reach | look_up(blocks, groups)
            store_ints(nodes, SIZE + slot, first, sizes)
            store_ints(nodes, LIBERTIES + slot, first, look_up(liberties, groups))
        log_joined = look_up(LOG, joined)
        store_ints(nodes, JOINED, first, joined)
        store_ints(nodes, _LOG_JOINED, first, log_joined)
        store_ints(nodes, GAIN, first, log_joined - logs)
        store_ints(nodes, _REACH, first, reach)


@inlined
def list_near(nodes: Array, count: int, first: int, others: Array) -> int:
    """List and count the nodes that a group could touch after a stone on one of the block's."""
    listed = reach = 0
    for lane in range(LANES):
        reach |= nodes[_REACH, np.uint64(first + lane)]
    for start in range(0, count, LANES):
        if reach >> start // LANES & 1:  # nearness goes both ways
            for lane in range(LANES):
                others[np.uint64(listed)] = start + lane
                listed += nodes[_REACH, np.uint64(start + lane)] >> first // LANES & 1
    return listed


@inlined
def mark_touched(nodes: Array, first: int, marks: Array, is_on: bool) -> None:
    """Set or clear `marks[group, lane]` for the groups that the block touches.

    A mark is the group's size and its logarithm, so that one sum adds up both.
    """
    for slot in range(MOST_TOUCHED):
        for lane in range(LANES):
            node = np.uint64(first + lane)
            size = np.uint16(nodes[SIZE + slot, node])
            group = np.uint16(nodes[_TOUCHED + slot, node])
            marks[group, lane] = (LOG[size] << _BITS | size) * is_on


@inlined
def second_stone(
    rules: Rules, nodes: Array, marks: Array, first: int, other: int
) -> tuple[IntVector, IntVector, IntVector]:
    """How the node `other` stands to each of a marked block, and its gain after a stone there.

    Returns whether they are neighbours, whether they touch one group, and that gain.
    """
    step = load_ints(nodes, _PLACE, first) - nodes[_PLACE, other]
    apart, down = max(step, 0 - step), rules.grid_columns + 1
    is_next_door = (apart == 1) | (apart == down) | (apart == down + 1)
    shared = 0
    for slot in range(MOST_TOUCHED):
        shared += load_ints(marks, nodes[_TOUCHED + slot, other], 0)
    merged = load_ints(nodes, JOINED, first) + nodes[JOINED, other] - (shared & _LOW)
    others_logs = nodes[_LOG_JOINED, other] - nodes[GAIN, other] - (shared >> _BITS)
    gain = look_up(LOG, merged) - load_ints(nodes, _LOG_JOINED, first) - others_logs
    return is_next_door, (shared != 0) & (apart != 0), gain
