"""What Oomw's fives are worth: the ratings of `greedy` and `heuristic`, and the planes.

A table of worth gives a five's value to a player by their beads in it (rows) and the
opponent's (columns).
"""

import math

import numpy as np

from omega_env._utils.arrays import Array, Planes, Row
from omega_env.core import interface
from omega_env.core.game import Plane
from omega_env.core.graph import LIMIT, clipped
from omega_env.core.row import BOARD, FINISHED, PLAYER, STATUS, TO_MOVE
from omega_env.games.oomw import rules as oomw
from omega_env.games.oomw.rules import MAX_SPACES, OOMW, beads_in, empty_spaces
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
                mine = own + (not takes or row[oomw.ROLL] == oomw.REPLACE)
                theirs = other - takes
                gains[space] += worth[mine, theirs] - worth[theirs, mine] - before


_SCORE = worth_table(0.0, 0.0)  # to `greedy`, only a whole five counts
# These figures are a logistic fit to the results of games between heuristic players.
_FITTED = worth_table(0.64, 0.125)
_WORTH_OF_THE_ROLL = 0.7
_DOUBT_PER_EMPTY_SPACE = 0.09


@OOMW.implements(interface.rate_greedily)
def rate_greedily(rules: Rules, row: Row, ratings: Array) -> None:
    gains_by(rules, row, row[PLAYER], _SCORE, ratings)


@OOMW.implements(interface.rate_heuristically)
def rate_heuristically(rules: Rules, row: Row, ratings: Array) -> None:
    gains_by(rules, row, row[PLAYER], _FITTED, ratings)


@OOMW.implements(interface.estimate_wins)
def estimate_wins(rules: Rules, row: Row, win_probabilities: Array) -> bool:
    """Finish the turn as `heuristic` would, and weigh the fives. Playouts are mostly luck."""
    ratings = scratch(np.float64, MAX_SPACES)
    while row[STATUS] == TO_MOVE:
        rate_heuristically(rules, row, ratings)
        best = -1
        for space in range(rules.cells):
            if oomw.is_legal(rules, row, space) and (best < 0 or ratings[space] > ratings[best]):
                best = space
        oomw.play(rules, row, best)
    if row[STATUS] >= FINISHED:
        return False

    roller = row[PLAYER]
    lead = lead_by(rules, row, roller, _FITTED) + _WORTH_OF_THE_ROLL
    doubt = 1 + _DOUBT_PER_EMPTY_SPACE * empty_spaces(rules, row)
    win_probabilities[roller] = 1 / (1 + math.exp(-lead / doubt))
    win_probabilities[1 - roller] = 1 - win_probabilities[roller]
    return True


FACT_PLANES = (
    Plane("to place", 0, 4),
    Plane("to take", 0, 2),
    Plane("roll", -oomw.FACES, oomw.FACES),
    Plane("supply 0", 0, oomw.BEADS),
    Plane("supply 1", 0, oomw.BEADS),
)
_FEWEST = 4  # beads of one colour in a five, from which on it is counted
# Not the heuristic's table: that may improve, but observations are fixed for the version.
_PROSPECT = worth_table(5 / 8, 1 / 8)
FEATURE_PLANES = (
    *(Plane(f"fives with {beads} of {seat}", 0, 5) for seat in (0, 1) for beads in (4, 5)),
    Plane("prospect gain", 0, LIMIT),
    Plane("prospect lead", -LIMIT, LIMIT),
    Plane("lead", -MAX_SPACES, MAX_SPACES),
    Plane("empty spaces", 0, MAX_SPACES),
)


@OOMW.implements(interface.describe)
def describe(rules: Rules, row: Row, observer: int, facts: Planes) -> None:
    facts[0] = row[oomw.TO_PLACE]
    facts[1] = row[oomw.TO_TAKE]
    facts[2] = row[oomw.ROLL] if observer == row[PLAYER] else -row[oomw.ROLL]
    facts[3] = row[oomw.SUPPLY + observer]
    facts[4] = row[oomw.SUPPLY + 1 - observer]


@OOMW.implements(interface.add_features)
def add_features(rules: Rules, row: Row, observer: int, planes: Planes, first: int) -> None:
    lead = 0
    for five in range(rules.five_count):
        for seat in range(2):
            beads = beads_in(rules, row, five, 1 + (observer ^ seat))
            lead += (beads == 5) * (1 - 2 * seat)
            if beads >= _FEWEST:
                for corner in range(5):
                    square = rules.square_of[rules.fives[five, corner]]
                    planes[square, first + 2 * seat + beads - _FEWEST] += 1

    gains = scratch(np.float64, MAX_SPACES)
    gains_by(rules, row, observer, _PROSPECT, gains)
    prospect = lead_by(rules, row, observer, _PROSPECT)
    for space in range(rules.cells):
        out = planes[rules.square_of[space], first:]
        out[4] = clipped(round(32 * gains[space]))
        out[5] = clipped(round(8 * prospect))
        out[6] = lead
        out[7] = empty_spaces(rules, row)
