"""A game in a batch as one row of int16, which callers may copy, gather and store.

    the position's header | a colour for each cell | the dice, in four parts | any step yet

The squares of the grid repeat the cells, so a state leaves them out. What a shaped reward has
paid follows from the position, unless the game has yet to take its first step.
"""

import numpy as np
from numpy.typing import ArrayLike

from omega_env._utils.arrays import Flags, Ints, Row, Rows, Streams
from omega_env._utils.errors import InputError, as_array
from omega_env.core.flow import holds_position
from omega_env.core.game import Game
from omega_env.core.row import BOARD, NOBODY, first_square
from omega_env.jit import inlined, kernel
from omega_env.jit.dispatch import Rules
from omega_env.jit.vectors import LANES, copy_block, copy_masked

_DICE_PARTS = 4
_TAIL = _DICE_PARTS + 1
_TRIALS = 16


@inlined
def _copy_start(source: Row, target: Row, length: int) -> None:
    for at in range(0, length - LANES, LANES):
        copy_block(source, at, target, at)
    copy_block(source, length - LANES, target, length - LANES)


@kernel
def _pack(rows: Rows, dice: Rows, is_new: Flags, states: Rows) -> None:
    length = states.shape[1] - _TAIL
    for game in range(np.uint64(len(states))):
        _copy_start(rows[game], states[game], length)
        tail = states[game, length:]
        for part in range(_DICE_PARTS):
            tail[part] = dice[game, part]
        tail[_DICE_PARTS] = not is_new[game]


def packed(game: Game, rows: Rows, dice: Streams, is_new: Flags) -> Rows:
    states = np.empty((len(rows), BOARD + game.cells + _TAIL), np.int16)
    _pack(rows, dice.view(np.int16), is_new, states)
    return states


@inlined
def _unpack_row(rules: Rules, state: Row, row: Row) -> None:
    """`row` already holds some position of this game, and so the gaps in its grid."""
    # Stretches run backwards. Each spills OFF_BOARD before itself, which the next one mends.
    for stretch in range(rules.mirror_count):
        cell, square = rules.mirror_starts[stretch, 0], rules.mirror_starts[stretch, 1]
        copy_masked(state, cell, row, square, rules.mirror_masks, stretch * LANES)
    _copy_start(state, row, BOARD + rules.cells)


@kernel
def _first_invalid(rules: Rules, states: Rows, trials: Rows) -> int:
    """In groups, since reading back what overlapping vectors have only just written is slow."""
    for first in range(0, len(states), len(trials)):
        count = min(len(trials), len(states) - first)
        for index in range(count):
            _unpack_row(rules, states[first + index], trials[index])
        for index in range(count):
            if not holds_position(rules, trials[index], first_square(rules)):
                return first + index
    return NOBODY


@kernel
def unpack(rules: Rules, states: Rows, games: Ints, rows: Rows, dice: Rows) -> None:
    """Write checked states over the rows and dice of these games."""
    for index in range(np.uint64(len(states))):
        game, tail = np.uint64(games[index]), states[index, BOARD + rules.cells :]
        _unpack_row(rules, states[index], rows[game])
        for part in range(_DICE_PARTS):
            dice[game, part] = tail[part]


def checked_states(game: Game, states: ArrayLike, count: int, start: Row) -> Rows:
    """`count` states, each a legal position. `start` is the game's."""
    array, shape = as_array("states", states), (count, BOARD + game.cells + _TAIL)
    if array.shape != shape:
        raise InputError(
            f"expected states of shape {shape}, as from get_state(), not {array.shape}"
        )
    if array.dtype != np.int16 or not array.flags.carray:
        if array.dtype.kind not in "iu" or np.any(array != array.astype(np.int16)):
            raise InputError("states hold whole numbers that fit int16, as get_state() gives them")
        array = np.array(array, np.int16, order="C")
    index = _first_invalid(game.rules, array, start[None].repeat(_TRIALS, axis=0))
    if index != NOBODY:
        raise InputError(f"state {index} is no legal position of {game!r}")
    return array
