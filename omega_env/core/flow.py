"""The flow of a game around its rules: checking an action, rolling, starting, forfeiting."""

import numpy as np

from omega_env.arrays import Ints, Mask, Row, Rows, Stream, Streams
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel, scratch
from omega_env.core import interface
from omega_env.core.dice import next_face
from omega_env.core.rng import below
from omega_env.core.row import (
    FINISHED,
    FORFEITED,
    MAX_ACTIONS,
    NOBODY,
    PLAYER,
    STATUS,
    TO_MOVE,
    TO_ROLL,
    WINNER,
    copy_row,
)

ILLEGAL = -1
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


@helper
def random_action(rules: Rules, row: Row, stream: Stream) -> int:
    # Guessing is quickest while many actions are legal, and is just as uniform.
    for _ in range(6):
        guess = below(stream, rules.actions)
        if interface.is_legal(rules, row, guess):
            return guess
    legal = scratch(np.int16, MAX_ACTIONS)
    count = 0
    for action in range(rules.actions):
        legal[count] = action
        count += interface.is_legal(rules, row, action)
    return int(np.int64(legal[below(stream, count)]))


@kernel
def try_step(rules: Rules, row: Row, action: int, dice: Stream, roll: bool) -> int:
    """Play an action and return the new STATUS, or change nothing and return ILLEGAL."""
    if not allows(rules, row, action):
        return ILLEGAL
    interface.play(rules, row, action)
    if roll:
        roll_while_due(rules, row, dice)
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
