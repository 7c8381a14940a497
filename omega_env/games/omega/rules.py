"""The rules of Omega."""

import math

import numpy as np

from omega_env.arrays import Array, Mask, Row, Stream
from omega_env.batching.rewards import COLOUR_SLOTS
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel, scratch
from omega_env.compiling.vectors import mark_either
from omega_env.core import interface
from omega_env.core.rng import below
from omega_env.core.row import (
    BOARD,
    FINISHED,
    FIRST_OWNER,
    FORFEITED,
    MAX_ACTIONS,
    PLAYER,
    RECENT,
    STATUS,
    TO_MOVE,
    WINNER,
    count_cells,
    forget_recent,
    owner_of,
    seat_after,
    set_cell,
)
from omega_env.games.omega.groups import leading_colour, multiply_groups
from omega_env.games.omega.layout import DUE, OMEGA, PLACED, SWAP_OPEN

FIRST_TURN = 2  # stones placed when the second player may swap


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
    row[STATUS] = FINISHED
    row[WINNER] = owner_of(rules, row, leading_colour(rules, row[BOARD:]))


@OMEGA.implements(interface.play)
def play(rules: Rules, row: Row, action: int) -> None:
    if row[PLACED] == FIRST_TURN:
        row[SWAP_OPEN] = 0
    if action == rules.cells:
        row[FIRST_OWNER] = 1
        row[PLAYER] = 0
        return

    colour = row[DUE]
    set_cell(rules, row, action, colour)
    row[PLACED] += 1
    if colour == 1:
        forget_recent(row)
    row[RECENT + colour - 1] = action

    if colour < rules.players:
        row[DUE] = colour + 1
    else:
        row[DUE] = 1
        row[PLAYER] = seat_after(rules, row[PLAYER], 1)
        if row[PLACED] == rules.stones:
            finish(rules, row)


@OMEGA.implements(interface.is_valid)
def is_valid(rules: Rules, row: Row) -> bool:
    """Any board with the right count of each colour can be reached, so this test is exact."""
    players, due, swapped = rules.players, row[DUE], row[FIRST_OWNER]
    turns = count_cells(rules, row, players)
    placed = turns * players + due - 1
    fits = (due >= 1) & (due <= players) & (row[PLACED] == placed) & (placed <= rules.stones)
    for colour in range(1, players):
        fits &= count_cells(rules, row, colour) == turns + (colour < due)
    fits &= row[PLAYER] == np.uint32(turns + swapped) % np.uint32(players)

    has_pie_rule = rules.actions > rules.cells
    fits &= swapped <= (has_pie_rule & (turns > 0))
    fits &= row[SWAP_OPEN] == (has_pie_rule & (swapped == 0) & (placed <= FIRST_TURN))
    for unused in range(SWAP_OPEN + 1, BOARD):
        fits &= row[unused] == 0

    if placed == rules.stones:
        winner = owner_of(rules, row, leading_colour(rules, row[BOARD:]))
        return bool(fits & (row[STATUS] == FINISHED) & (row[WINNER] == winner))
    return bool(fits & ((row[STATUS] == TO_MOVE) | (row[STATUS] == FORFEITED)))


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
        due = seat_after(rules, due, 1)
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
