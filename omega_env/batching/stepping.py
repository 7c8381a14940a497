"""The compiled loops of a `Batch`, and the compiled rewards that they pay."""

import numpy as np

from omega_env._utils.arrays import Array, Flags, Floats, Ints, Mask, Planes, Row, Rows, Streams
from omega_env.core import flow, interface
from omega_env.core import row as slots
from omega_env.core.game import Game
from omega_env.core.painting import paint
from omega_env.core.row import COLOUR_SLOTS, FINISHED, MAX_PLAYERS, PLAYER, STATUS, WINNER, lead
from omega_env.jit import helper, inlined, kernel, scratch
from omega_env.jit.dispatch import Rules

# A reward scheme is the sum of its flags.
WIN = 0
MARGIN = 1
SHAPED = 2

# Beyond any game's margin, so that resigning never pays better than playing on.
FORFEIT_MARGIN = 64.0


@inlined
def outcome(rules: Rules, row: Row, player: int) -> float:
    """1 for the winner, with -1 shared among the others; 0 for a draw or no result."""
    if row[WINNER] == slots.NOBODY:
        return 0.0
    return 1.0 if row[WINNER] == player else -1.0 / (rules.players - 1)


def win_probabilities_of(outcomes: Array) -> Array:
    """Each player's share of the win, from their `outcome`s along the last axis."""
    players = outcomes.shape[-1]
    shares: Array = (outcomes * (players - 1) + 1) / players
    return shares


@helper
def appraise(rules: Rules, row: Row, scheme: int, returns: Array) -> None:
    """Write the total that each player has earned on reaching this position."""
    if row[STATUS] == slots.FORFEITED:
        penalty = FORFEIT_MARGIN if scheme & MARGIN else 1.0
        for player in range(rules.players):
            returns[player] = -penalty if player == row[PLAYER] else penalty / (rules.players - 1)
    elif scheme & (MARGIN if row[STATUS] == FINISHED else SHAPED):
        by_colour = scratch(np.float64, COLOUR_SLOTS)
        interface.standings(rules, row, by_colour)
        for player in range(rules.players):
            returns[player] = lead(rules, by_colour, slots.colour_of(rules, row, player))
    else:
        for player in range(rules.players):
            returns[player] = outcome(rules, row, player)


@inlined
def pay(rules: Rules, row: Row, scheme: int, paid: Array, rewards: Floats) -> None:
    """Write what each player is due, given what was `paid` so far, and add it to that."""
    returns = scratch(np.float64, MAX_PLAYERS)
    appraise(rules, row, scheme, returns)
    for player in range(rules.players):
        rewards[player] = returns[player] - paid[player]
        paid[player] = returns[player]


@kernel
def pay_games(rules: Rules, rows: Rows, scheme: int, paid: Array, rewards: Floats) -> None:
    for game in range(len(rows)):
        pay(rules, rows[game], scheme, paid[game], rewards[game])


@kernel
def appraise_games(rules: Rules, rows: Rows, scheme: int, returns: Array) -> None:
    for game in range(len(rows)):
        appraise(rules, rows[game], scheme, returns[game])


def returns_of(game: Game, rows: Rows, scheme: int) -> Array:
    returns = np.empty((len(rows), game.players))
    appraise_games(game.rules, rows, scheme, returns)
    return returns


# What a step does besides playing is the sum of these flags.
ROLLS = 1
RESTARTS = 2
PAYS = 4
PAINTS = 8
DEFAULT_FLAGS = ROLLS + RESTARTS + PAYS + PAINTS

#: The rows, dice and actions, what was paid, which have just ended, their last rows, and the start.
Games = tuple[Rows, Streams, Ints, Array, Flags, Rows, Row]
Outputs = tuple[Planes, Mask, Ints, Floats, Flags, Flags]  # a `BatchStep`, its planes still flat
Shown = tuple[Planes, Mask, Ints]  # the first three of those


@kernel
def first_refused(rules: Rules, rows: Rows, actions: Ints) -> int:
    """The first game that cannot take its action, or NOBODY. An ended game takes any."""
    for game in range(len(rows)):
        row, action = rows[game], actions[game]
        if row[STATUS] == slots.TO_MOVE:
            if not flow.allows(rules, row, action):
                return game
        elif row[STATUS] == slots.TO_ROLL and not 0 <= action < rules.faces:
            return game
    return slots.NOBODY


@inlined
def _show(rules: Rules, row: Row, flags: int, painted: Planes, mask: Mask) -> None:
    if flags & PAINTS:
        paint(rules, row, row[PLAYER], painted)
    first_unmarked = 0
    if row[STATUS] == slots.TO_MOVE:
        interface.mark_legal(rules, row, mask[: rules.actions])
        first_unmarked = rules.actions
    faces = rules.faces if row[STATUS] == slots.TO_ROLL else 0
    for action in range(first_unmarked, len(mask)):
        mask[action] = action < faces


@kernel
def show_games(rules: Rules, rows: Rows, flags: int, shown: Shown, first: int, last: int) -> None:
    painted, masks, players = shown
    for game in range(np.uint64(first), np.uint64(last)):  # unsigned indices need no wrapping
        players[game] = rows[game, PLAYER]
        _show(rules, rows[game], flags, painted[game], masks[game])


@kernel
def flag_ends(rows: Rows, terminated: Flags, truncated: Flags) -> None:
    for game in range(np.uint64(len(rows))):
        truncated[game] = rows[game, STATUS] == slots.TRUNCATED
        terminated[game] = rows[game, STATUS] >= FINISHED and not truncated[game]


@inlined
def _pay_and_restart(
    rules: Rules, scheme: int, flags: int, games: Games, out: Outputs, game: int
) -> None:
    """After a game's step: pay what is due, and if the game has ended, say so and restart it."""
    rows, dice, _, paid, ended, finals, start = games
    rewards, terminated, truncated = out[3:]
    row, status = rows[game], rows[game, STATUS]
    ended[game] = status >= FINISHED
    if (status >= FINISHED or scheme & SHAPED) and flags & PAYS:
        pay(rules, row, scheme, paid[game], rewards[game])
    if status >= FINISHED:
        terminated[game] = status != slots.TRUNCATED
        truncated[game] = status == slots.TRUNCATED
        if flags & RESTARTS:
            slots.copy_row(row, finals[game])
            flow.begin(rules, start, row, dice[game])
            for player in range(rules.players):
                paid[game, player] = 0.0


@kernel
def step_games(
    rules: Rules, scheme: int, flags: int, games: Games, out: Outputs, first: int, last: int
) -> None:
    rows, dice, actions = games[:3]
    painted, masks, players = out[:3]
    for game in range(np.uint64(first), np.uint64(last)):
        row = rows[game]
        is_live = row[STATUS] < FINISHED
        if row[STATUS] == slots.TO_MOVE:
            interface.play(rules, row, actions[game])
        elif is_live:
            interface.apply_roll(rules, row, actions[game] + 1)
        if flags & ROLLS:
            flow.roll_while_due(rules, row, dice[game])
        _pay_and_restart(rules, scheme, flags if is_live else flags & ~PAYS, games, out, game)
        players[game] = row[PLAYER]
        _show(rules, row, flags, painted[game], masks[game])


@kernel
def step_by_default(
    rules: Rules, scheme: int, flags: int, games: Games, out: Outputs, first: int, last: int
) -> None:
    """`step_games` for the usual batch, in which every game has a mover. It is a tenth faster."""
    rows, dice, actions, _, ended = games[:5]
    painted, masks, players = out[:3]
    ended[first:last] = False  # in the loop, it would slow Oomw's by a twentieth
    for game in range(np.uint64(first), np.uint64(last)):
        row = rows[game]
        interface.play(rules, row, actions[game])
        flow.roll_while_due(rules, row, dice[game])
        if row[STATUS] >= FINISHED or scheme & SHAPED:
            _pay_and_restart(rules, scheme, DEFAULT_FLAGS, games, out, game)
        players[game] = row[PLAYER]
        paint(rules, row, row[PLAYER], painted[game])
        interface.mark_legal(rules, row, masks[game])
