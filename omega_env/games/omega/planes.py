"""Omega's planes, besides the stones and the empty cells."""

import math

import numpy as np

from omega_env._utils.arrays import Planes, Row
from omega_env.batching.stepping import lead
from omega_env.core import interface
from omega_env.core.game import Plane
from omega_env.core.graph import LIMIT, clipped
from omega_env.core.row import BOARD, COLOUR_SLOTS, MAX_ACTIONS, colour_of, seat_after
from omega_env.games.omega.rules import (
    DUE,
    OMEGA,
    PLACED,
    SWAP_OPEN,
    count_room,
    find_groups,
    join_at,
    standings,
)
from omega_env.jit import inlined, scratch
from omega_env.jit.dispatch import Rules

_LOG_UNIT = 16  # steps of a plane in one unit of natural logarithm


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
    facts[seat_after(rules, row[DUE] - 1, players + 1 - own)] = 1
    facts[players + own - 1] = 1
    facts[2 * players] = row[SWAP_OPEN]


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
    standings(rules, row, by_colour)
    leads = scratch(np.int8, COLOUR_SLOTS)
    for colour in range(1, players + 1):
        leads[colour] = _in_log_units(lead(rules, by_colour, colour))

    room = scratch(np.uint16, MAX_ACTIONS)
    count_room(rules, board, group, room)

    turns_left = min((rules.stones - row[PLACED] + players - 1) // players, LIMIT)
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
