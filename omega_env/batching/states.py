"""A game in a batch as one row of int16, which callers may copy, gather and store.

    the position's header | a colour for each cell | the dice, in four parts | whether paid so far

The squares of the grid repeat the cells, so a state leaves them out. What a shaped reward has
paid follows from the position, unless the game has yet to take its first step.
"""

import numpy as np
from numpy.typing import ArrayLike

from omega_env.arrays import Array, Rows, Streams
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core.game import Game
from omega_env.core.row import BOARD, NOBODY, first_square
from omega_env.core.validity import holds_position
from omega_env.errors import InputError, as_array

_DICE_PARTS = 4
_TAIL = _DICE_PARTS + 1


def packed(game: Game, rows: Rows, dice: Streams, paid: Array) -> Rows:
    parts = rows[:, : BOARD + game.cells], dice.view(np.int16), paid.any(axis=1, keepdims=True)
    return np.concatenate(parts, axis=1)


def checked_states(game: Game, states: ArrayLike, count: int) -> Rows:
    """States of the right shape and type, whose content is still to be checked by `unpack`."""
    shape = count, BOARD + game.cells + _TAIL
    array = as_array("states", states)
    if array.shape != shape:
        raise InputError(
            f"expected states of shape {shape}, as from get_state(), not {array.shape}"
        )
    if array.dtype == np.int16 and array.flags.carray:
        return array
    if array.dtype.kind not in "iu" or np.any(array != array.astype(np.int16)):
        raise InputError("states hold whole numbers that fit int16, as get_state() gives them")
    return np.array(array, np.int16, order="C")


def were_paid(states: Rows) -> Array:
    return np.not_equal(states[:, -1], 0)


@kernel
def unpack(rules: Rules, states: Rows, rows: Rows, dice: Rows) -> int:
    """Write over rows of this game, and return the first that is no legal position, or NOBODY."""
    length, cells = np.uint64(BOARD + rules.cells), np.uint64(rules.cells)
    for game in range(np.uint64(len(states))):
        state, row = states[game], rows[game]
        for slot in range(length):
            row[slot] = state[slot]
        board, squares = state[BOARD:], row[first_square(rules) :]
        for cell in range(cells):
            squares[rules.square_of[cell]] = board[cell]
        for part in range(np.uint64(_DICE_PARTS)):
            dice[game, part] = state[length + part]
        if not holds_position(rules, row):
            return int(np.int64(game))
    return NOBODY
