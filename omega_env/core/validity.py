"""Whether a row is a position: the check between a user's array and compiled code.

What is the same in every game is tabulated once, when the game is made, so that the check is a
few vector comparisons. `interface.is_valid` adds what the game alone knows.
"""

from typing import Any

import numpy as np

from omega_env._utils.arrays import Ints, Row
from omega_env.core import interface
from omega_env.core.row import (
    BOARD,
    FINISHED,
    FIRST_OWNER,
    FORFEITED,
    MAX_ACTIONS,
    MAX_ROW,
    NOBODY,
    OFF_BOARD,
    OWN_SLOTS,
    PLAYER,
    RECENT,
    STATUS,
    TO_MOVE,
    TO_ROLL,
    WINNER,
    first_square,
    row_length,
)
from omega_env.jit import inlined
from omega_env.jit.dispatch import Rules
from omega_env.jit.vectors import LANES, any_outside, any_unlike

#: The fields of `rules` that `tables` fills.
FIELDS = {
    "slot_low": (np.int16, MAX_ROW),
    "slot_span": (np.uint16, MAX_ROW),
    "mirror_count": np.uint64,
    "mirror_starts": (np.uint16, (MAX_ACTIONS, 2)),  # of a stretch of cells, and of its squares
    "mirror_masks": (np.int16, (MAX_ACTIONS, LANES)),  # the lanes that belong to the stretch
}


def tables(players: int, squares: int, square_of: Ints) -> dict[str, Any]:
    """Each slot's range, and the stretches in which the row's two boards must agree."""
    cells = len(square_of)
    at_cell, at_square = BOARD + np.arange(cells), BOARD + cells + 1 + square_of
    low, high = np.full((2, row_length(cells, squares)), OFF_BOARD)
    low[RECENT:PLAYER], high[RECENT:PLAYER] = NOBODY, cells - 1
    low[[PLAYER, FIRST_OWNER, STATUS, WINNER]] = 0, 0, TO_MOVE, NOBODY
    high[[PLAYER, FIRST_OWNER, WINNER]], high[STATUS] = players - 1, FORFEITED
    low[OWN_SLOTS:BOARD], high[OWN_SLOTS:BOARD] = -(2**15), 2**15 - 1
    for board in (at_cell, at_square):
        low[board], high[board] = 0, players

    starts, masks = [], []
    last = cells - 1
    while last >= 0:  # backwards, since the header is room for a vector to begin in
        window = np.arange(last - LANES + 1, last + 1)
        is_in_step = square_of[window.clip(0)] - window == square_of[last] - last
        mask = is_in_step & (window >= 0)
        starts.append((at_cell[last] - LANES + 1, at_square[last] - LANES + 1))
        masks.append(-1 * mask)
        last -= int(mask.sum())
    return {
        "slot_low": low,
        "slot_span": high - low,
        "mirror_count": len(starts),
        "mirror_starts": starts,
        "mirror_masks": masks,
    }


@inlined
def is_position(rules: Rules, row: Row) -> bool:
    """Whether any row of the game's length is safe to play on, and keeps the game's rules."""
    is_wrong = False
    for stretch in range(rules.mirror_count):
        cell, square = rules.mirror_starts[stretch, 0], rules.mirror_starts[stretch, 1]
        is_wrong |= any_unlike(row, cell, square, rules.mirror_masks, stretch * LANES)
    return not is_wrong and _holds_position(rules, row, len(row))


@inlined
def holds_position(rules: Rules, row: Row) -> bool:
    """`is_position` for a caller who has written the board by squares from the cells itself."""
    return _holds_position(rules, row, first_square(rules))


@inlined
def _holds_position(rules: Rules, row: Row, length: int) -> bool:
    last = length - LANES
    is_wrong = any_outside(row, rules.slot_low, rules.slot_span, last)
    for at in range(0, last, LANES):
        is_wrong |= any_outside(row, rules.slot_low, rules.slot_span, at)
    status = row[STATUS]
    is_wrong |= (status == TO_ROLL) & (rules.faces == 0)
    is_two_player_forfeit = (status == FORFEITED) & (rules.players == 2)
    winner = 1 - row[PLAYER] if is_two_player_forfeit else NOBODY
    is_wrong |= (status != FINISHED) & (row[WINNER] != winner)
    return not is_wrong and interface.is_valid(rules, row)
