"""Oomw's planes, besides the beads and the empty spaces."""

import numpy as np

from omega_env._utils.arrays import Planes, Row
from omega_env.core import interface
from omega_env.core.game import Plane
from omega_env.core.graph import LIMIT, clipped
from omega_env.core.row import PLAYER
from omega_env.games.oomw.heuristics import gains_by, lead_by, worth_table
from omega_env.games.oomw.rules import (
    BEADS,
    FACES,
    MAX_SPACES,
    OOMW,
    ROLL,
    SUPPLY,
    TO_PLACE,
    TO_TAKE,
    beads_in,
    empty_spaces,
)
from omega_env.jit import scratch
from omega_env.jit.dispatch import Rules

FACT_PLANES = (
    Plane("to place", 0, 4),
    Plane("to take", 0, 2),
    Plane("roll", -FACES, FACES),
    Plane("supply 0", 0, BEADS),
    Plane("supply 1", 0, BEADS),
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
    facts[0] = row[TO_PLACE]
    facts[1] = row[TO_TAKE]
    facts[2] = row[ROLL] if observer == row[PLAYER] else -row[ROLL]
    facts[3] = row[SUPPLY + observer]
    facts[4] = row[SUPPLY + 1 - observer]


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
