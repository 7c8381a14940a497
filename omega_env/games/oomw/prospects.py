"""What the fives on a board are worth, whole or not.

A table of worth gives a five's value to a player by their beads in it (rows) and the
opponent's (columns).
"""

import numpy as np

from omega_env.arrays import Array, Row
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import inlined
from omega_env.core.row import BOARD
from omega_env.games.oomw.layout import ROLL
from omega_env.games.oomw.rules import REPLACE, beads_in


def worth_table(per_empty_space: float, per_opposing_bead: float) -> Array:
    """A whole five is worth 1, and each space that it lacks multiplies that by a factor."""
    own, other = np.indices((6, 6))
    return np.array(per_empty_space ** np.maximum(5 - own - other, 0) * per_opposing_bead**other)


@inlined
def lead_by(rules: Rules, row: Row, player: int, worth: Array) -> float:
    lead = 0.0
    for five in range(rules.five_count):
        own, other = beads_in(rules, row, five, 1 + player), beads_in(rules, row, five, 2 - player)
        lead += worth[own, other] - worth[other, own]
    return lead


@inlined
def gains_by(rules: Rules, row: Row, player: int, worth: Array, gains: Array) -> None:
    """How the player's lead changes if they fill each empty space, or take each opposing bead."""
    own_colour, other_colour = 1 + player, 2 - player
    for space in range(rules.cells):
        gains[space] = 0.0
    for five in range(rules.five_count):
        own = beads_in(rules, row, five, own_colour)
        other = beads_in(rules, row, five, other_colour)
        before = worth[own, other] - worth[other, own]
        for corner in range(5):
            space = rules.fives[five, corner]
            if row[BOARD + space] != own_colour:
                takes = row[BOARD + space] == other_colour
                mine = own + (not takes or row[ROLL] == REPLACE)
                theirs = other - takes
                gains[space] += worth[mine, theirs] - worth[theirs, mine] - before
