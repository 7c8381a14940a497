"""Connected groups and their exact products.

Groups are found afresh when needed and never kept up to date, which leaves a step almost
free. One sweep without branches labels nearly all of them, and few unions remain.
"""

import numpy as np

from omega_env.arrays import Array, Row
from omega_env.batching.rewards import COLOUR_SLOTS
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel, scratch
from omega_env.core.row import BOARD, MAX_ACTIONS
from omega_env.games.omega.board import NORTH_EAST, NORTH_WEST, WEST


@inlined
def _root(group: Array, cell: np.uint16) -> np.uint16:
    cell = group[cell]
    while group[cell] != cell:
        cell = group[cell]
    return np.uint16(cell)


@inlined
def _link_groups(rules: Rules, board: Row, group: Array, size: Array, firsts: Array) -> int:
    """Point each cell at an earlier one of its group, and count the group at its first cell.

    Returns how many cells are listed in `firsts`: every group's first cell, and some more of
    size 1, which change no product. Empty cells form groups too.
    """
    bridges = scratch(np.uint16, MAX_ACTIONS)
    bridge_count = first_count = 0
    for cell in range(rules.cells):
        colour, links = board[cell], rules.links[cell]
        alike = np.uint64(
            NORTH_WEST * (board[links[NORTH_WEST]] == colour)
            | NORTH_EAST * (board[links[NORTH_EAST]] == colour)
            | WEST * (board[links[WEST]] == colour)
        )
        # A table, since the compiler may turn a choice into a branch that is often mispredicted.
        group[cell] = cell
        first = group[links[alike]]
        group[cell] = first
        size[cell] = 0
        size[first] += 1

        firsts[np.uint64(first_count)] = cell
        first_count += alike == 0
        # North-west touches both the others, so only without it can they be still apart.
        bridges[np.uint64(bridge_count)] = cell
        bridge_count += alike == WEST | NORTH_EAST

    for index in range(bridge_count):
        one = _root(group, bridges[index])
        other = _root(group, rules.links[bridges[index], NORTH_EAST])
        if one != other:
            kept, merged = min(one, other), max(one, other)
            group[merged] = kept
            size[kept] += size[merged]
            size[merged] = 1
    return first_count


@helper
def find_groups(rules: Rules, board: Row, group: Array, size: Array) -> None:
    """Set `group[cell]` to the first cell of its group, and `size` of that cell to its size."""
    _link_groups(rules, board, group, size, scratch(np.uint16, MAX_ACTIONS))
    for cell in range(rules.cells):
        group[cell] = group[group[cell]]


@helper
def multiply_groups(rules: Rules, board: Row, rounded: Array, wrapped: Array) -> None:
    """Each colour's score, both `rounded` to a float and `wrapped` modulo 2^64."""
    size = scratch(np.uint16, MAX_ACTIONS)
    firsts = scratch(np.uint16, MAX_ACTIONS)
    count = _link_groups(rules, board, scratch(np.uint16, MAX_ACTIONS), size, firsts)
    for colour in range(COLOUR_SLOTS):
        rounded[colour] = 1.0
        wrapped[colour] = 1
    for index in range(count):
        first = firsts[index]
        rounded[np.uint16(board[first])] *= size[first]
        wrapped[np.uint16(board[first])] *= np.uint64(size[first])


@inlined
def leading_colour(rules: Rules, board: Row) -> int:
    """The colour with the highest score, and among equals the latest. This is exact."""
    rounded = scratch(np.float64, COLOUR_SLOTS)
    wrapped = scratch(np.uint64, COLOUR_SLOTS)
    multiply_groups(rules, board, rounded, wrapped)
    best = 1
    for colour in range(2, rules.players + 1):
        # Scores stay below 2^72, so the floats err by less than 2^30. A gap too small for
        # them to settle fits in 63 bits, where the wrapped difference is the true one.
        gap = rounded[colour] - rounded[best]
        if gap > 0 if abs(gap) > 2.0**40 else np.int64(wrapped[colour] - wrapped[best]) >= 0:
            best = colour
    return best


@inlined
def touching_groups(rules: Rules, board: Row, group: Array, cell: int, found: Array) -> int:
    """List in `found` the distinct groups of stones beside a cell, and count them."""
    count = 0
    for side in range(6):
        neighbour = rules.neighbours[cell, side]
        if board[neighbour] > 0:
            is_new = True
            for index in range(count):
                is_new &= found[index] != group[neighbour]
            found[count] = group[neighbour]
            count += is_new
    return count


@helper
def count_room(rules: Rules, board: Row, group: Array, room: Array) -> None:
    """Set `room` of each group's first cell to the number of free cells beside the group."""
    found = scratch(np.uint16, 6)
    for cell in range(rules.cells):
        room[cell] = 0
    for cell in range(rules.cells):
        if board[cell] == 0:
            for index in range(touching_groups(rules, board, group, cell, found)):
                room[found[index]] += 1


@inlined
def join_at(
    rules: Rules, board: Row, group: Array, size: Array, cell: int, joined: Array, lost: Array
) -> None:
    """For a stone of each colour on `cell`: its group's size, and the product that replaces."""
    for colour in range(COLOUR_SLOTS):
        joined[colour] = lost[colour] = 1.0
    found = scratch(np.uint16, 6)
    for index in range(touching_groups(rules, board, group, cell, found)):
        first = found[index]
        joined[board[first]] += size[first]
        lost[board[first]] *= size[first]


@kernel
def _find_groups_of(rules: Rules, row: Row, group: Array, size: Array) -> None:
    find_groups(rules, row[BOARD:], group, size)


def group_sizes(rules: Rules, row: Row, cells: int, players: int) -> list[list[int]]:
    """For each colour, the sizes of its groups, largest first."""
    group, size = np.empty((2, cells), np.uint16)
    _find_groups_of(rules, row, group, size)
    firsts = np.flatnonzero(group == np.arange(cells))
    return [
        sorted(size[firsts[row[BOARD + firsts] == colour]].tolist(), reverse=True)
        for colour in range(1, players + 1)
    ]
