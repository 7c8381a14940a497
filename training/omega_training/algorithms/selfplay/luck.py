"""Taking the luck of the dice out of what is learnt.

One roll changes a position's value by far more than the choice between two moves does. Its luck
is that value less the mean over all faces, and it averages to zero, so removing it adds no bias.
"""

import numpy as np

from omega_env.arrays import Ints, Rows, Streams
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core import interface
from omega_env.core.flow import roll_while_due
from omega_env.core.game import Game
from omega_env.core.row import STATUS, TO_MOVE, TO_ROLL, copy_row


@kernel
def _try_faces(
    rules: Rules, rows: Rows, actions: Ints, games: Ints, dice: Streams, found: Ints, after: Rows
) -> int:
    count = 0
    for game in games:
        by_face = after[count]
        copy_row(rows[game], by_face[0])
        interface.play(rules, by_face[0], actions[game])
        if by_face[0, STATUS] == TO_ROLL:
            all_go_on = True
            for face in range(rules.faces - 1, -1, -1):
                copy_row(by_face[0], by_face[face])
                interface.apply_roll(rules, by_face[face], face + 1)
                roll_while_due(rules, by_face[face], dice[game])
                all_go_on &= by_face[face, STATUS] == TO_MOVE
            found[count] = game
            count += all_go_on
    return count


def after_each_face(
    game: Game, rows: Rows, actions: Ints, games: Ints, dice: Streams
) -> tuple[Ints, Rows]:
    """Those of `games` in which a roll follows the action, and their positions after each face."""
    found = np.empty(len(games), np.int64)
    after = np.empty((len(games), game.faces, rows.shape[1]), np.int16)
    count = _try_faces(game.rules, rows, actions, games, dice, found, after)
    return found[:count], after[:count].reshape(-1, rows.shape[1])
