"""The flow of a game around its rules: checking an action, rolling, starting, forfeiting."""

import numpy as np

from omega_env._utils.arrays import Array, Ints, Mask, Row, Rows, Stream, Streams
from omega_env.core import interface
from omega_env.core.dice import next_face
from omega_env.core.interface import random_action as random_action
from omega_env.core.row import (
    FINISHED,
    FORFEITED,
    NOBODY,
    PLAYER,
    STATUS,
    TO_MOVE,
    TO_ROLL,
    WINNER,
    copy_row,
)
from omega_env.core.validity import is_position
from omega_env.jit import helper, inlined, kernel
from omega_env.jit.dispatch import Rules

ILLEGAL = -1
INVALID = -2
_MOST_TRIES = 100


@inlined
def allows(rules: Rules, row: Row, action: int) -> bool:
    """`is_legal` for any integer and any position."""
    if row[STATUS] != TO_MOVE or action < 0 or action >= rules.actions:
        return False
    return interface.is_legal(rules, row, action)


@inlined
def fill_mask(rules: Rules, row: Row, mask: Mask) -> None:
    if row[STATUS] == TO_MOVE:
        interface.mark_legal(rules, row, mask)
    else:
        for action in range(len(mask)):
            mask[action] = 0


@inlined
def roll_while_due(rules: Rules, row: Row, dice: Stream) -> None:
    while row[STATUS] == TO_ROLL:
        interface.apply_roll(rules, row, next_face(dice, rules.faces))


@helper
def begin(rules: Rules, start: Row, row: Row, dice: Stream) -> None:
    """Set `row` to `start` and roll up to the first move. Where none can come, it ends over."""
    for _ in range(_MOST_TRIES):
        copy_row(start, row)
        roll_while_due(rules, row, dice)
        if row[STATUS] < FINISHED:  # skipped turns can use up a very low turn limit
            return


@inlined
def forfeit(rules: Rules, row: Row) -> None:
    """End the game against the mover. Python may call this too, with a `Game` for `rules`."""
    row[STATUS] = FORFEITED
    row[WINNER] = 1 - row[PLAYER] if rules.players == 2 else NOBODY


@kernel
def try_checked_step(rules: Rules, row: Row, action: int) -> int:
    """Play, with no rolls, in a row that users can write to: its STATUS, ILLEGAL or INVALID."""
    if not is_position(rules, row):
        return INVALID
    if not allows(rules, row, action):
        return ILLEGAL
    interface.play(rules, row, action)
    return int(np.int64(row[STATUS]))


@kernel
def roll_once(rules: Rules, row: Row, face: int, dice: Stream) -> int:
    """Apply `face`, or the dice's next for 0, and return it."""
    rolled = face if face else next_face(dice, rules.faces)
    interface.apply_roll(rules, row, rolled)
    return rolled


@kernel
def begin_games(rules: Rules, start: Row, rows: Rows, dice: Streams, games: Ints) -> None:
    for game in games:
        begin(rules, start, rows[game], dice[game])


@kernel
def first_illegal(rules: Rules, rows: Rows, actions: Ints) -> int:
    """The first game whose action is not allowed, or NOBODY."""
    for game in range(len(rows)):
        if not allows(rules, rows[game], actions[game]):
            return game
    return NOBODY


@kernel
def first_invalid(rules: Rules, rows: Rows) -> int:
    """The first of these rows that is no position, or NOBODY. They have the game's length."""
    for game in range(np.uint64(len(rows))):
        if not is_position(rules, rows[game]):
            return int(np.int64(game))
    return NOBODY


@kernel
def standings_of(rules: Rules, row: Row, by_colour: Array) -> None:
    interface.standings(rules, row, by_colour)


@kernel
def step_games(rules: Rules, rows: Rows, dice: Streams, games: Ints, actions: Ints) -> None:
    """Play `actions[i]` in game `games[i]`. An illegal one forfeits that game."""
    for index in range(len(games)):
        row = rows[games[index]]
        if allows(rules, row, actions[index]):
            interface.play(rules, row, actions[index])
            roll_while_due(rules, row, dice[games[index]])
        else:
            forfeit(rules, row)


@kernel
def mask_of(rules: Rules, row: Row, mask: Mask) -> None:
    fill_mask(rules, row, mask)


@kernel
def _fill_masks(rules: Rules, rows: Rows, masks: Mask) -> None:
    for game in range(len(rows)):
        fill_mask(rules, rows[game], masks[game])


def masks_of(rules: Rules, rows: Rows, actions: int) -> Mask:
    masks = np.empty((len(rows), actions), np.int8)
    _fill_masks(rules, rows, masks)
    return masks
