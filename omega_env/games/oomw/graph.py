"""Oomw for the `graph` network: every space is a node, linked with its diagonal neighbours.

Stored networks read these features, so they never change.
"""

import numpy as np

from omega_env._utils.arrays import Planes, Row
from omega_env.core import graph
from omega_env.core.graph import ONE, Features, clipped
from omega_env.core.row import BOARD, PLAYER
from omega_env.games.oomw import rules as oomw
from omega_env.games.oomw.features import lead_by, worth_table
from omega_env.games.oomw.rules import OOMW, ROLL, SUPPLY, TO_PLACE, TO_TAKE, beads_in, empty_spaces
from omega_env.jit import inlined, scratch
from omega_env.jit.dispatch import Rules

FILLINGS = [(black, gold) for black in range(6) for gold in range(6 - black)]
CONTENTS = ("empty", "black", "gold")
FEW_EMPTY, LOW_SUPPLY, NARROW_LEAD = 8, 4, 2

_OF_A_SPACE = Features()
_SPACE = _OF_A_SPACE.add("space")
_CONTENT = _OF_A_SPACE.add_each(CONTENTS)
_GAIN = _OF_A_SPACE.add_each(f"black's gain in prospects if {content}" for content in CONTENTS)
_BLACKS_FIVE = _OF_A_SPACE.add("prospect of the five around it 1")
_GOLDS_FIVE = _OF_A_SPACE.add("prospect of the five around it 2")
_NEARNESS = _OF_A_SPACE.add("nearness to the end")
_PLANE_OF_FILLING = np.zeros((6, 6), np.uint16)
for _black, _gold in FILLINGS:
    _PLANE_OF_FILLING[_black, _gold] = _OF_A_SPACE.add(f"fives with {_black} and {_gold}")

_OF_A_MOVER = Features()
_ONE_TO_PLACE = _OF_A_MOVER.add_each(f"{beads} to place" for beads in range(1, 5))
_ONE_TO_TAKE = _OF_A_MOVER.add_each(f"{beads} to take" for beads in range(1, 3))
_REPLACES = _OF_A_MOVER.add("replaces")
_CHOOSES = _OF_A_MOVER.add("chooses")
_CHOOSES_WITH_LEAD = _OF_A_MOVER.add("chooses with a lead")
_CAN_END_WITH_LEAD = _OF_A_MOVER.add("can end the game with a lead")
_MOVER_PLANES = len(_OF_A_MOVER.names)

_OF_THE_POSITION = Features()
_BLACKS_STANDING = _OF_THE_POSITION.add("standing 1")
_GOLDS_STANDING = _OF_THE_POSITION.add("standing 2")
_CONSTANT = _OF_THE_POSITION.add("one")
_GOLD_MOVES = _OF_THE_POSITION.add("gold moves")
_PROSPECTS = _OF_THE_POSITION.add("black's lead in prospects")
_EMPTY = _OF_THE_POSITION.add("empty spaces")
_SUPPLIES = _OF_THE_POSITION.add_each(("supply 1", "supply 2"))
_ONE_EMPTY = _OF_THE_POSITION.add_each(f"{n} empty spaces" for n in range(1, FEW_EMPTY + 1))
_NO_SUPPLY = _OF_THE_POSITION.add_each(
    f"supply of {beads} for {colour}" for colour in (1, 2) for beads in range(LOW_SUPPLY)
)
_LEVEL = NARROW_LEAD + _OF_THE_POSITION.add_each(
    f"black leads by {lead}" for lead in range(-NARROW_LEAD, NARROW_LEAD + 1)
)

GRAPH = graph.Graph(
    cell_features=_OF_A_SPACE.names,
    step_features=_OF_A_MOVER.for_each_colour(2),
    position_features=_OF_THE_POSITION.names,
    offsets=oomw.FIVE[1:],
)

PROSPECT = worth_table(5 / 8, 1 / 8)
_BLACKS_LEAD = PROSPECT - PROSPECT.T
_GAINS = 3 * oomw.MAX_SPACES


@inlined
def _describe_step(rules: Rules, row: Row, lead: int, out: Planes) -> None:
    """`lead` is the mover's."""
    chooses = (row[TO_PLACE] > 0) & (row[TO_TAKE] > 0)
    if row[TO_PLACE]:
        out[_ONE_TO_PLACE + row[TO_PLACE] - 1] = ONE
    if row[TO_TAKE]:
        out[_ONE_TO_TAKE + row[TO_TAKE] - 1] = ONE
    out[_REPLACES] = ONE * ((row[ROLL] == oomw.REPLACE) & (row[TO_TAKE] > 0))
    out[_CHOOSES] = ONE * chooses
    out[_CHOOSES_WITH_LEAD] = chooses * max(-ONE, min(ONE * lead // 2, ONE))
    out[_CAN_END_WITH_LEAD] = out[_CHOOSES_WITH_LEAD] * (empty_spaces(rules, row) <= row[TO_PLACE])


@inlined
def _describe_position(rules: Rules, row: Row, lead: int, out: Planes) -> None:
    """`lead` is black's."""
    empty = empty_spaces(rules, row)
    out[_BLACKS_STANDING] = clipped(ONE * lead // 2)
    out[_GOLDS_STANDING] = clipped(-ONE * lead // 2)
    out[_CONSTANT] = ONE
    out[_GOLD_MOVES] = ONE * row[PLAYER]
    out[_PROSPECTS] = clipped(round(ONE / 2 * lead_by(rules, row, 0, PROSPECT)))
    out[_EMPTY] = empty * ONE // 16
    if 0 < empty <= FEW_EMPTY:
        out[_ONE_EMPTY + empty - 1] = ONE
    for player in range(2):
        out[_SUPPLIES + player] = row[SUPPLY + player] * ONE // 16
        if row[SUPPLY + player] < LOW_SUPPLY:
            out[_NO_SUPPLY + player * LOW_SUPPLY + row[SUPPLY + player]] = ONE
    out[_LEVEL + max(-NARROW_LEAD, min(lead, NARROW_LEAD))] = ONE


@OOMW.implements(graph.describe_graph)
def describe_graph(rules: Rules, row: Row, planes: Planes, facts: Planes) -> None:
    gains, lead = scratch(np.float64, _GAINS), 0
    for index in range(_GAINS):
        gains[index] = 0
    for five in range(rules.five_count):
        black, gold = beads_in(rules, row, five, 1), beads_in(rules, row, five, 2)
        lead += (black == 5) - (gold == 5)
        centre = planes[rules.square_of[rules.fives[five, 0]]]
        centre[_BLACKS_FIVE] = round(ONE * PROSPECT[black, gold])
        centre[_GOLDS_FIVE] = round(ONE * PROSPECT[gold, black])
        for corner in range(5):
            space = rules.fives[five, corner]
            planes[rules.square_of[space], _PLANE_OF_FILLING[black, gold]] += ONE // 2
            blacks, golds = black - (row[BOARD + space] == 1), gold - (row[BOARD + space] == 2)
            for content in range(3):
                after = _BLACKS_LEAD[blacks + (content == 1), golds + (content == 2)]
                gains[3 * space + content] += after - _BLACKS_LEAD[black, gold]

    nearness = 4 * ONE // (empty_spaces(rules, row) + 4)
    for space in range(rules.cells):
        out = planes[rules.square_of[space]]
        out[_SPACE] = out[_CONTENT + row[BOARD + space]] = ONE
        out[_NEARNESS] = nearness
        for content in range(3):
            out[_GAIN + content] = clipped(round(1.5 * ONE * gains[3 * space + content]))
    _describe_step(rules, row, lead * (1 - 2 * row[PLAYER]), facts[row[PLAYER] * _MOVER_PLANES :])
    _describe_position(rules, row, lead, facts[2 * _MOVER_PLANES :])
