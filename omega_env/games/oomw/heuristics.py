"""How `greedy` and `heuristic` rate Oomw's moves: by the worth of the fives that they touch.

A table of worth gives a five's value to a player by their beads in it (rows) and the
opponent's (columns).
"""

import math

import numpy as np

from omega_env._utils.arrays import Array, Row
from omega_env.core import interface
from omega_env.core.row import BOARD, FINISHED, PLAYER, STATUS, TO_MOVE
from omega_env.games.oomw.rules import (
    MAX_SPACES,
    OOMW,
    REPLACE,
    ROLL,
    beads_in,
    empty_spaces,
    is_legal,
    play,
)
from omega_env.jit import inlined, scratch
from omega_env.jit.dispatch import Rules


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


_SCORE = worth_table(0.0, 0.0)  # to `greedy`, only a whole five counts
# These figures are a logistic fit to the results of games between heuristic players.
_PROSPECT = worth_table(0.64, 0.125)
_WORTH_OF_THE_ROLL = 0.7
_DOUBT_PER_EMPTY_SPACE = 0.09


@OOMW.implements(interface.rate_greedily)
def rate_greedily(rules: Rules, row: Row, ratings: Array) -> None:
    gains_by(rules, row, row[PLAYER], _SCORE, ratings)


@OOMW.implements(interface.rate_heuristically)
def rate_heuristically(rules: Rules, row: Row, ratings: Array) -> None:
    gains_by(rules, row, row[PLAYER], _PROSPECT, ratings)


@OOMW.implements(interface.estimate_wins)
def estimate_wins(rules: Rules, row: Row, win_probabilities: Array) -> bool:
    """Finish the turn as `heuristic` would, and weigh the fives. Playouts are mostly luck."""
    ratings = scratch(np.float64, MAX_SPACES)
    while row[STATUS] == TO_MOVE:
        rate_heuristically(rules, row, ratings)
        best = -1
        for space in range(rules.cells):
            if is_legal(rules, row, space) and (best < 0 or ratings[space] > ratings[best]):
                best = space
        play(rules, row, best)
    if row[STATUS] >= FINISHED:
        return False

    roller = row[PLAYER]
    lead = lead_by(rules, row, roller, _PROSPECT) + _WORTH_OF_THE_ROLL
    doubt = 1 + _DOUBT_PER_EMPTY_SPACE * empty_spaces(rules, row)
    win_probabilities[roller] = 1 / (1 + math.exp(-lead / doubt))
    win_probabilities[1 - roller] = 1 - win_probabilities[roller]
    return True
