"""What Omega's groups promise: the ratings of `greedy` and `heuristic`, and the planes."""

import math

import numpy as np

from omega_env._utils.arrays import Array, Planes, Row
from omega_env.core import interface
from omega_env.core.game import Plane
from omega_env.core.graph import LIMIT, clipped
from omega_env.core.row import BOARD, COLOUR_SLOTS, MAX_ACTIONS, PLAYER, colour_of, lead, seat_after
from omega_env.games.omega import rules as omega
from omega_env.games.omega.rules import OMEGA, find_groups
from omega_env.jit import helper, inlined, scratch
from omega_env.jit.dispatch import Rules

_LOG_UNIT = 16  # steps of a plane in one unit of natural logarithm
_BEST_SIZE = 3.0  # groups of three give the most score for their stones
# These weights were fitted to games on side 5.
_GROWTH = 0.3  # stones that a small group can expect from each free cell beside it
_GROWN_SIZE = 2.6  # what a smaller group is taken to reach before it is merged
_MERGE = 0.35  # how much of a merge's loss counts while it is one stone away
_DENIAL = 0.65  # how much it counts that no other colour can have the cell
_EXPOSURE = 0.11  # the cost of each free cell beside the stone, where more can be stuck on
_OVERGROWTH = 0.05  # the further cost of each, once the group is big enough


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


@OMEGA.implements(interface.rate_greedily)
def rate_greedily(rules: Rules, row: Row, ratings: Array) -> None:
    board, due = row[BOARD:], row[omega.DUE]
    own = colour_of(rules, row, row[PLAYER])
    group, size = scratch(np.uint16, MAX_ACTIONS), scratch(np.uint16, MAX_ACTIONS)
    find_groups(rules, board, group, size)

    # Lowering a rival's score helps only until a third colour is the best of the others.
    floor = 0.0
    if rules.players > 2:
        score = scratch(np.float64, COLOUR_SLOTS)
        omega.multiply_groups(rules, board, score, scratch(np.uint64, COLOUR_SLOTS))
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
    board, due, players = row[BOARD:], row[omega.DUE], rules.players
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


def fact_planes(players: int) -> tuple[Plane, ...]:
    return (
        *(Plane(f"due {seat}") for seat in range(players)),
        *(Plane(f"observer has colour {colour}") for colour in range(1, players + 1)),
        Plane("swap open"),
    )


def feature_planes(players: int) -> tuple[Plane, ...]:
    return (
        *(Plane(f"group size {seat}", 0, LIMIT) for seat in range(players)),
        *(Plane(f"gain {seat}", -LIMIT, LIMIT) for seat in range(players)),
        *(Plane(f"lead {seat}", -LIMIT, LIMIT) for seat in range(players)),
        Plane("room", 0, LIMIT),
        Plane("turns left", 0, LIMIT),
    )


@OMEGA.implements(interface.describe)
def describe(rules: Rules, row: Row, observer: int, facts: Planes) -> None:
    players = rules.players
    own = colour_of(rules, row, observer)
    facts[seat_after(rules, row[omega.DUE] - 1, players + 1 - own)] = 1
    facts[players + own - 1] = 1
    facts[2 * players] = row[omega.SWAP_OPEN]


@inlined
def _in_log_units(logarithm: float) -> int:
    return clipped(round(logarithm * _LOG_UNIT))


@OMEGA.implements(interface.add_features)
def add_features(rules: Rules, row: Row, observer: int, planes: Planes, first: int) -> None:
    board, players = row[BOARD:], rules.players
    own = colour_of(rules, row, observer)
    group, size = scratch(np.uint16, MAX_ACTIONS), scratch(np.uint16, MAX_ACTIONS)
    find_groups(rules, board, group, size)

    by_colour = scratch(np.float64, COLOUR_SLOTS)
    omega.standings(rules, row, by_colour)
    leads = scratch(np.int8, COLOUR_SLOTS)
    for colour in range(1, players + 1):
        leads[colour] = _in_log_units(lead(rules, by_colour, colour))

    room = scratch(np.uint16, MAX_ACTIONS)
    count_room(rules, board, group, room)

    turns_left = min((rules.stones - row[omega.PLACED] + players - 1) // players, LIMIT)
    joined, lost = scratch(np.float64, COLOUR_SLOTS), scratch(np.float64, COLOUR_SLOTS)
    for cell in range(rules.cells):
        out = planes[rules.square_of[cell], first:]
        is_free = board[cell] == 0
        if is_free:
            join_at(rules, board, group, size, cell, joined, lost)
        for seat in range(players):
            colour = 1 + seat_after(rules, own - 1, seat)
            if is_free:
                out[seat] = min(joined[colour], LIMIT)
                out[players + seat] = _in_log_units(math.log(joined[colour] / lost[colour]))
            elif board[cell] == colour:
                out[seat] = min(size[group[cell]], LIMIT)
            out[2 * players + seat] = leads[colour]
        out[3 * players] = min(size[group[cell]] if is_free else room[group[cell]], LIMIT)
        out[3 * players + 1] = turns_left
