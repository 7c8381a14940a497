"""The flow of a game around its rules: checking a row or an action, rolling, starting, forfeiting.

What every game's rows must satisfy is tabulated when the game is made, so that checking a user's
row takes a few vector comparisons. `interface.is_valid` adds what the game alone knows.
"""

from typing import Any

import numpy as np

from omega_env._utils.arrays import Array, Ints, Mask, Row, Rows, Stream, Streams
from omega_env.core import interface
from omega_env.core import row as slots
from omega_env.core.dice import next_face
from omega_env.core.interface import random_action as random_action
from omega_env.core.row import BOARD, FINISHED, FIRST_OWNER, NOBODY, PLAYER, STATUS, TO_MOVE, WINNER
from omega_env.jit import helper, inlined, kernel
from omega_env.jit.dispatch import Rules
from omega_env.jit.vectors import LANES, any_outside, any_unlike

ILLEGAL = -1
INVALID = -2
_MOST_TRIES = 100

#: The fields of `rules` that `tables` fills.
FIELDS = {
    "slot_low": (np.int16, slots.MAX_ROW),
    "slot_span": (np.uint16, slots.MAX_ROW),
    "mirror_count": np.uint64,
    # Where a stretch of cells and its squares start, and the lanes that belong to it.
    "mirror_starts": (np.uint16, (slots.MAX_ACTIONS, 2)),
    "mirror_masks": (np.int16, (slots.MAX_ACTIONS, LANES)),
}


def tables(players: int, squares: int, square_of: Ints) -> dict[str, Any]:
    """Each slot's range, and the stretches in which the row's two boards must agree."""
    cells = len(square_of)
    at_cell, at_square = BOARD + np.arange(cells), BOARD + cells + 1 + square_of
    low, high = np.full((2, slots.row_length(cells, squares)), slots.OFF_BOARD)
    low[slots.RECENT : PLAYER], high[slots.RECENT : PLAYER] = NOBODY, cells - 1
    low[[PLAYER, FIRST_OWNER, STATUS, WINNER]] = 0, 0, TO_MOVE, NOBODY
    high[[PLAYER, FIRST_OWNER, WINNER]], high[STATUS] = players - 1, slots.FORFEITED
    low[slots.OWN_SLOTS : BOARD], high[slots.OWN_SLOTS : BOARD] = -(2**15), 2**15 - 1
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
    return not is_wrong and holds_position(rules, row, len(row))


@inlined
def holds_position(rules: Rules, row: Row, length: int) -> bool:
    """`is_position` for the first `length` slots, if the two boards are known to agree."""
    last = length - LANES
    is_wrong = any_outside(row, rules.slot_low, rules.slot_span, last)
    for at in range(0, last, LANES):
        is_wrong |= any_outside(row, rules.slot_low, rules.slot_span, at)
    status = row[STATUS]
    is_wrong |= (status == slots.TO_ROLL) & (rules.faces == 0)
    is_two_player_forfeit = (status == slots.FORFEITED) & (rules.players == 2)
    winner = 1 - row[PLAYER] if is_two_player_forfeit else NOBODY
    is_wrong |= (status != FINISHED) & (row[WINNER] != winner)
    return not is_wrong and interface.is_valid(rules, row)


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
    while row[STATUS] == slots.TO_ROLL:
        interface.apply_roll(rules, row, next_face(dice, rules.faces))


@helper
def begin(rules: Rules, start: Row, row: Row, dice: Stream) -> None:
    """Set `row` to `start` and roll up to the first move. Where none can come, it ends over."""
    for _ in range(_MOST_TRIES):
        slots.copy_row(start, row)
        roll_while_due(rules, row, dice)
        if row[STATUS] < FINISHED:  # skipped turns can use up a very low turn limit
            return


@inlined
def forfeit(rules: Rules, row: Row) -> None:
    """End the game against the mover. Python may call this too, with a `Game` for `rules`."""
    row[STATUS] = slots.FORFEITED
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


mask_of = kernel(fill_mask)


@kernel
def _fill_masks(rules: Rules, rows: Rows, masks: Mask) -> None:
    for game in range(len(rows)):
        fill_mask(rules, rows[game], masks[game])


def masks_of(rules: Rules, rows: Rows, actions: int) -> Mask:
    masks = np.empty((len(rows), actions), np.int8)
    _fill_masks(rules, rows, masks)
    return masks
