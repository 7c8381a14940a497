"""What a stone of each colour would join and gain on each free cell, found in one sweep.

A gain is the change in the logarithm of a colour's score. A group's room is the free cells
beside it.
"""

from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Row
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import inlined
from omega_env.core.graph import ONE
from omega_env.core.row import MAX_ACTIONS, MAX_PLAYERS
from omega_env.games.omega.board import MAX_CELLS
from omega_env.games.omega.groups import find_groups

# Logarithms are whole numbers, so that every machine gives the same planes.
FINE = 8  # bits below a plane's last
LOG = np.round(np.log(np.maximum(np.arange(2 * MAX_ACTIONS), 1)) * (ONE << FINE)).astype(np.int32)

NO_GROUP = MAX_CELLS  # of size 0
PAIRS = MAX_ACTIONS * MAX_PLAYERS  # of a cell and a colour
TOUCHED = 3  # the most groups of one colour that a cell can touch
TOUCHES = PAIRS * TOUCHED
LISTED = MAX_ACTIONS * 7


class Survey(NamedTuple):
    """A group goes by its first cell, and a pair is `cell * MAX_PLAYERS + colour - 1`."""

    group: Array  # by cell; free cells form groups too
    size: Array  # by group
    room: Array  # by group: how many free cells it touches
    room_start: Array  # by group: where `rooms` lists them
    rooms: Array
    touched: Array  # for each pair, the groups of that colour beside the cell
    joined: Array  # by pair: the size of the group that a stone there would be in
    gain: Array  # by pair


@inlined
def take_survey(rules: Rules, board: Row, free: Array, survey: Survey) -> None:
    group, size, room, room_start, rooms, touched, joined, gain = survey
    find_groups(rules, board, group, size)
    size[NO_GROUP] = room[NO_GROUP] = room_start[NO_GROUP] = 0
    for pair in range((rules.cells + 1) * MAX_PLAYERS):
        gain[pair] = 0
    listed = 0
    for cell in range(rules.cells):
        room[cell], room_start[cell] = 0, listed
        # A group of n stones touches at most 2n + 4 cells.
        listed += (2 * size[cell] + 4) * ((group[cell] == cell) & (board[cell] > 0))

    for cell in free:
        for pair in range(cell * MAX_PLAYERS, cell * MAX_PLAYERS + rules.players):
            joined[pair] = 1
            for slot in range(TOUCHED):
                touched[pair * TOUCHED + slot] = NO_GROUP
        for side in range(6):
            neighbour = rules.neighbours[cell, side]
            if board[neighbour] > 0:
                pair, first = cell * MAX_PLAYERS + np.uint16(board[neighbour] - 1), group[neighbour]
                at = pair * TOUCHED
                if (touched[at] != first) & (touched[at + 1] != first) & (touched[at + 2] != first):
                    touched[at + 2], touched[at + 1] = touched[at + 1], touched[at]
                    touched[at] = first
                    joined[pair] += size[first]
                    gain[pair] -= LOG[size[first]]
                    rooms[room_start[first] + room[first]] = cell
                    room[first] += 1
        for pair in range(cell * MAX_PLAYERS, cell * MAX_PLAYERS + rules.players):
            gain[pair] += LOG[joined[pair]]
