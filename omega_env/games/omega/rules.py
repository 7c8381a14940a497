"""The rules of Omega: its boards, its groups and their products, and its moves.

Groups are found afresh when needed and never kept up to date, which leaves a step almost
free. One sweep without branches labels nearly all of them, and few unions remain.
"""

import math
import os

import numpy as np

from omega_env._utils.arrays import Array, Mask, Row, Stream
from omega_env._utils.errors import InputError, one_of, whole_number
from omega_env.core import interface
from omega_env.core import row as slots
from omega_env.core.game import Layout
from omega_env.core.grid import Grid, Matrix, parse_map
from omega_env.core.rng import below
from omega_env.core.row import BOARD, COLOUR_SLOTS, MAX_ACTIONS, PLAYER, STATUS, WINNER
from omega_env.jit import helper, inlined, kernel, scratch
from omega_env.jit.dispatch import Rules
from omega_env.jit.vectors import mark_either

MAX_CELLS = 271
DEFAULT_SIZE, DEFAULT_SHAPE = 5, "hexagon"
LARGEST_SIZE = {"hexagon": 10, "rhombus": 16, "triangle": 22}

NEIGHBOURS = ((0, -1), (-1, -1), (-1, 0), (0, 1), (1, 1), (1, 0))
# The three neighbours with lower numbers, as bits. For each set of them, LINKS steps to the
# one with the highest number, and for none it stays on the cell.
NORTH_WEST, NORTH_EAST, WEST = 1, 2, 4
LINKS = ((0, 0), (-1, -1), *[(-1, 0)] * 2, *[(0, -1)] * 4)


def make_grid(size: int, shape: str, board_map: str | os.PathLike[str] | None) -> Grid:
    if board_map is not None:
        if not (np.array_equal(size, DEFAULT_SIZE) and np.array_equal(shape, DEFAULT_SHAPE)):
            raise InputError("a board_map draws the whole board, so leave out size and shape")
        grid = parse_map(board_map)
        if len(grid) > MAX_CELLS:
            raise InputError(f"the board map has {len(grid)} cells; the limit is {MAX_CELLS}")
        return grid
    largest = LARGEST_SIZE[one_of("shape", shape, LARGEST_SIZE)]
    size = whole_number(f"size of a {shape}", size, 2, largest)
    span = range(2 * size - 1 if shape == "hexagon" else size)
    squares = [(row, column) for row in span for column in span]
    if shape == "triangle":
        return Grid((row, column) for row, column in squares if column <= row)
    return Grid((row, column) for row, column in squares if abs(row - column) < size)


def cells_by_patch(grid: Grid) -> Array:
    """To and fro along bands of five rows, so that cells near in the list are near on the board."""
    rows, columns = np.transpose(grid.cells)
    bands = rows // 5
    return np.lexsort(((2 * columns - rows) * (-1) ** bands, bands))


def turns_and_flips() -> list[Matrix]:
    """The twelve symmetries of a hexagonal grid, the identity first."""
    matrices: list[Matrix] = []
    matrix: Matrix = ((1, 0), (0, 1))
    for _ in range(6):
        (a, b), (c, d) = matrix
        matrices += [matrix, ((c, d), (a, b))]
        matrix = ((c, d), (c - a, d - b))  # a sixth of a turn
    return matrices


OMEGA = Layout(
    "omega",
    stones=np.int64,  # in a finished game
    neighbours=(np.uint16, (MAX_ACTIONS, 6)),
    links=(np.uint16, (MAX_ACTIONS, 8)),  # see `LINKS`
    by_patch=(np.uint16, MAX_ACTIONS),  # see `cells_by_patch`
)

PLACED = slots.OWN_SLOTS  # stones on the board
DUE = slots.OWN_SLOTS + 1  # the colour to place
SWAP_OPEN = slots.OWN_SLOTS + 2  # 1 until the second player has swapped or declined
FIRST_TURN = 2  # stones placed when the second player may swap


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


_find_groups_of = kernel(find_groups)


def group_sizes(rules: Rules, row: Row, cells: int, players: int) -> list[list[int]]:
    """For each colour, the sizes of its groups, largest first."""
    group, size = np.empty((2, cells), np.uint16)
    _find_groups_of(rules, row[BOARD:], group, size)
    firsts = np.flatnonzero(group == np.arange(cells))
    return [
        sorted(size[firsts[row[BOARD + firsts] == colour]].tolist(), reverse=True)
        for colour in range(1, players + 1)
    ]


@inlined
def may_swap(row: Row) -> bool:
    return bool(row[SWAP_OPEN] == 1 and row[PLACED] == FIRST_TURN)


@OMEGA.implements(interface.is_legal)
def is_legal(rules: Rules, row: Row, action: int) -> bool:
    return row[BOARD + action] == 0 if action < rules.cells else may_swap(row)


@OMEGA.implements(interface.mark_legal)
def mark_legal(rules: Rules, row: Row, mask: Mask) -> None:
    mark_either(row[BOARD : BOARD + rules.cells], 0, 0, mask)
    if rules.actions > rules.cells:
        mask[rules.cells] = may_swap(row)


@helper
def finish(rules: Rules, row: Row) -> None:
    row[STATUS] = slots.FINISHED
    row[WINNER] = slots.owner_of(rules, row, leading_colour(rules, row[BOARD:]))


@OMEGA.implements(interface.play)
def play(rules: Rules, row: Row, action: int) -> None:
    if row[PLACED] == FIRST_TURN:
        row[SWAP_OPEN] = 0
    if action == rules.cells:
        row[slots.FIRST_OWNER] = 1
        row[PLAYER] = 0
        return

    colour = row[DUE]
    slots.set_cell(rules, row, action, colour)
    row[PLACED] += 1
    if colour == 1:
        slots.forget_recent(row)
    row[slots.RECENT + colour - 1] = action

    if colour < rules.players:
        row[DUE] = colour + 1
    else:
        row[DUE] = 1
        row[PLAYER] = slots.seat_after(rules, row[PLAYER], 1)
        if row[PLACED] == rules.stones:
            finish(rules, row)


@OMEGA.implements(interface.is_valid)
def is_valid(rules: Rules, row: Row) -> bool:
    """Any board with the right count of each colour can be reached, so this test is exact."""
    players, due, swapped = rules.players, row[DUE], row[slots.FIRST_OWNER]
    turns = slots.count_cells(rules, row, players)
    placed = turns * players + due - 1
    fits = (due >= 1) & (due <= players) & (row[PLACED] == placed) & (placed <= rules.stones)
    for colour in range(1, players):
        fits &= slots.count_cells(rules, row, colour) == turns + (colour < due)
    fits &= row[PLAYER] == np.uint32(turns + swapped) % np.uint32(players)

    has_pie_rule = rules.actions > rules.cells
    fits &= swapped <= (has_pie_rule & (turns > 0))
    fits &= row[SWAP_OPEN] == (has_pie_rule & (swapped == 0) & (placed <= FIRST_TURN))
    for unused in range(SWAP_OPEN + 1, BOARD):
        fits &= row[unused] == 0

    if placed == rules.stones:
        winner = slots.owner_of(rules, row, leading_colour(rules, row[BOARD:]))
        return bool(fits & (row[STATUS] == slots.FINISHED) & (row[WINNER] == winner))
    return bool(fits & ((row[STATUS] == slots.TO_MOVE) | (row[STATUS] == slots.FORFEITED)))


@OMEGA.implements(interface.play_out)
def play_out(rules: Rules, row: Row, stream: Stream) -> None:
    """Who places a random stone makes no difference, so this deals out the colours in turn."""
    board = row[BOARD:]
    free = scratch(np.uint16, MAX_ACTIONS)
    count = 0
    for cell in range(rules.cells):
        free[np.uint64(count)] = cell
        count += board[cell] == 0
    due = row[DUE] - 1
    for _ in range(rules.stones - row[PLACED]):
        pick = np.uint64(below(stream, count))
        count -= 1
        board[free[pick]] = due + 1
        free[pick] = free[np.uint64(count)]
        due = slots.seat_after(rules, due, 1)
    finish(rules, row)


@OMEGA.implements(interface.placed_colour)
def placed_colour(rules: Rules, row: Row) -> int:
    return int(row[DUE])


@OMEGA.implements(interface.standings)
def standings(rules: Rules, row: Row, by_colour: Array) -> None:
    multiply_groups(rules, row[BOARD:], by_colour, scratch(np.uint64, COLOUR_SLOTS))
    for colour in range(1, rules.players + 1):
        by_colour[colour] = math.log(by_colour[colour])


@kernel
def finish_if_full(rules: Rules, row: Row) -> None:
    if row[PLACED] == rules.stones:
        finish(rules, row)
