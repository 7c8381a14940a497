"""How `greedy` and `heuristic` rate Omega's moves."""

import math

import numpy as np

from omega_env._utils.arrays import Array, Row
from omega_env.core import interface
from omega_env.core.row import BOARD, COLOUR_SLOTS, MAX_ACTIONS, PLAYER, colour_of
from omega_env.games.omega.rules import (
    DUE,
    OMEGA,
    count_room,
    find_groups,
    join_at,
    multiply_groups,
    touching_groups,
)
from omega_env.jit import inlined, scratch
from omega_env.jit.dispatch import Rules

_BEST_SIZE = 3.0  # groups of three give the most score for their stones
# These weights were fitted to games on side 5.
_GROWTH = 0.3  # stones that a small group can expect from each free cell beside it
_GROWN_SIZE = 2.6  # what a smaller group is taken to reach before it is merged
_MERGE = 0.35  # how much of a merge's loss counts while it is one stone away
_DENIAL = 0.65  # how much it counts that no other colour can have the cell
_EXPOSURE = 0.11  # the cost of each free cell beside the stone, where more can be stuck on
_OVERGROWTH = 0.05  # the further cost of each, once the group is big enough


@OMEGA.implements(interface.rate_greedily)
def rate_greedily(rules: Rules, row: Row, ratings: Array) -> None:
    board, due = row[BOARD:], row[DUE]
    own = colour_of(rules, row, row[PLAYER])
    group, size = scratch(np.uint16, MAX_ACTIONS), scratch(np.uint16, MAX_ACTIONS)
    find_groups(rules, board, group, size)

    # Lowering a rival's score helps only until a third colour is the best of the others.
    floor = 0.0
    if rules.players > 2:
        score = scratch(np.float64, COLOUR_SLOTS)
        multiply_groups(rules, board, score, scratch(np.uint64, COLOUR_SLOTS))
        for colour in range(1, rules.players + 1):
            if colour != own and colour != due:
                floor = max(floor, score[colour] / score[due])

    joined, lost = scratch(np.float64, COLOUR_SLOTS), scratch(np.float64, COLOUR_SLOTS)
    for action in range(rules.actions):
        factor = 1.0  # the swap exchanges two scores of 1
        if action < rules.cells and board[action] == 0:
            join_at(rules, board, group, size, action, joined, lost)
            factor = joined[due] / lost[due]
        ratings[action] = factor if due == own else -max(factor, floor)


@inlined
def _promise(size: float, room: float) -> float:
    """The log score that a group is likely to end with."""
    return math.log(max(size, min(size + _GROWTH * room, _BEST_SIZE)))


@inlined
def _merge_risk(
    rules: Rules, board: Row, group: Array, size: Array, cell: int, colour: int, joined: float
) -> float:
    """The log score that a stone on `cell` could lose to one more stone of its colour."""
    near, far = scratch(np.uint16, 6), scratch(np.uint16, 6)
    near_count = touching_groups(rules, board, group, cell, near)
    risk = 0.0
    for side in range(6):
        gap = rules.neighbours[cell, side]
        if board[gap] != 0:
            continue
        merged, apart = joined + 1, max(joined, _GROWN_SIZE)
        for index in range(touching_groups(rules, board, group, gap, far)):
            is_apart = board[far[index]] == colour
            for known in range(near_count):
                is_apart &= near[known] != far[index]
            if is_apart:
                merged += size[far[index]]
                apart *= max(size[far[index]], _GROWN_SIZE)
        if merged > joined + 1:
            risk += max(math.log(apart / merged), 0.0)
    return risk


@OMEGA.implements(interface.rate_heuristically)
def rate_heuristically(rules: Rules, row: Row, ratings: Array) -> None:
    board, due, players = row[BOARD:], row[DUE], rules.players
    own = colour_of(rules, row, row[PLAYER])
    group, size = scratch(np.uint16, MAX_ACTIONS), scratch(np.uint16, MAX_ACTIONS)
    room, near = scratch(np.uint16, MAX_ACTIONS), scratch(np.uint16, 6)
    find_groups(rules, board, group, size)
    count_room(rules, board, group, room)

    for cell in range(rules.cells):
        if board[cell] != 0:
            continue
        near_count = touching_groups(rules, board, group, cell, near)
        free = 0.0
        for side in range(6):
            free += board[rules.neighbours[cell, side]] == 0
        ratings[cell] = 0.0
        for colour in range(1, players + 1):
            joined, joined_room, before = 1.0, free, 0.0
            for index in range(near_count):
                first = near[index]
                if board[first] == colour:
                    joined += size[first]
                    joined_room += room[first] - 1
                    before += _promise(float(size[first]), float(room[first]))
            gain = _promise(joined, joined_room) - before
            if colour == due:
                gain -= _MERGE * _merge_risk(rules, board, group, size, cell, due, joined)
                gain -= (_EXPOSURE + _OVERGROWTH * (joined >= _BEST_SIZE)) * free
            else:
                gain *= -_DENIAL
            ratings[cell] += gain if colour == own else -gain / (players - 1)
    if rules.actions > rules.cells:
        ratings[rules.cells] = -1.0  # it keeps black, which wins ties and has the last turn
