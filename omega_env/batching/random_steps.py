"""Steps that nobody chose: random openings, and random actions in place of illegal ones.

In an environment both draw on a game's dice, so a seed gives the same ones in every kind.
"""

import numpy as np

from omega_env._utils.arrays import Flags, Ints, Row, Rows, Stream, Streams
from omega_env._utils.errors import InputError, whole_number
from omega_env.core import flow, interface
from omega_env.core.game import Game
from omega_env.core.rng import FOR_DICE, make_streams
from omega_env.core.row import NOBODY, STATUS, TO_MOVE
from omega_env.jit import helper, kernel
from omega_env.jit.dispatch import Rules

MAX_OPENING = 10_000
_MOST_TRIES = 1000


@helper
def _opening_action(rules: Rules, row: Row, stream: Stream) -> int:
    """A random action, or NOBODY where the opening ends."""
    if row[STATUS] != TO_MOVE:
        return NOBODY
    has_extra = interface.allows_any(rules, row, rules.cells, rules.actions)
    if has_extra and interface.allows_any(rules, row, 0, rules.cells):
        return NOBODY  # a choice in place of a cell, such as the pie rule's swap, is the player's
    return flow.random_action(rules, row, stream)


@kernel
def _draw_opening_actions(rules: Rules, rows: Rows, streams: Streams, actions: Ints) -> None:
    for game in range(len(rows)):
        actions[game] = _opening_action(rules, rows[game], streams[game])


def opening_actions(game: Game, rows: Rows, streams: Streams) -> Ints:
    """One step of each game's opening, or NOBODY, for a caller that writes the steps down."""
    actions = np.empty(len(rows), np.int64)
    _draw_opening_actions(game.rules, rows, streams, actions)
    return actions


@kernel
def _open_games(
    rules: Rules, start: Row, rows: Rows, dice: Streams, games: Ints, steps: int
) -> bool:
    for game in games:
        for _ in range(_MOST_TRIES):
            flow.begin(rules, start, rows[game], dice[game])
            for _ in range(steps):
                action = _opening_action(rules, rows[game], dice[game])
                if action == NOBODY:
                    break
                interface.play(rules, rows[game], action)
                flow.roll_while_due(rules, rows[game], dice[game])
            if rows[game, STATUS] == TO_MOVE:
                break
        else:
            return False
    return True


def begin_games(
    game: Game, start: Row, rows: Rows, dice: Streams, games: Ints, opening: int
) -> None:
    """Set these games to `start`, and take `opening` random steps that do not end them."""
    if not opening and not game.faces:
        rows[games] = start
    elif not opening:
        flow.begin_games(game.rules, start, rows, dice, games)
    elif not _open_games(game.rules, start, rows, dice, games, opening):
        raise InputError(f"an opening of {opening} steps ends the game; choose a shorter one")


def checked_opening(game: Game, opening: int) -> int:
    """One opening is tried, so that a length that no game survives is refused at once."""
    steps = whole_number("opening", opening, 0, MAX_OPENING)
    if steps:
        dice, only_game = make_streams([0], FOR_DICE), np.zeros(1, np.int64)
        begin_games(game, game.start(), game.start()[None], dice, only_game, steps)
    return steps


@kernel
def replace_illegal(
    rules: Rules, rows: Rows, dice: Streams, games: Ints, actions: Ints, replaced: Flags
) -> None:
    """Make each of these games' actions legal. Someone is to move in all of them."""
    for game in games:
        replaced[game] = not flow.allows(rules, rows[game], actions[game])
        if replaced[game]:
            actions[game] = flow.random_action(rules, rows[game], dice[game])
