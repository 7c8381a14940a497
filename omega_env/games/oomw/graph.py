"""Oomw for the `graph` network: every space is a node, linked with its diagonal neighbours.

Stored networks read these features, so they never change.
"""

import numpy as np

from omega_env.arrays import Planes, Row
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import inlined, scratch
from omega_env.core import graph
from omega_env.core.graph import ONE, clipped
from omega_env.core.row import BOARD, PLAYER
from omega_env.games.oomw.board import FIVE, MAX_SPACES
from omega_env.games.oomw.layout import OOMW, ROLL, SUPPLY, TO_PLACE, TO_TAKE
from omega_env.games.oomw.prospects import lead_by, worth_table
from omega_env.games.oomw.rules import REPLACE, beads_in, empty_spaces

_FILLINGS = [(black, gold) for black in range(6) for gold in range(6 - black)]
_CONTENTS = ("empty", "black", "gold")
_TASKS = (
    *(f"{beads} to place" for beads in range(1, 5)),
    *(f"{beads} to take" for beads in range(1, 3)),
    "replaces",
    "chooses",
    "chooses with a lead",
    "can end the game with a lead",
)
_TASK_PLANES = len(_TASKS)
_FEW_EMPTY, _LOW_SUPPLY, _NARROW_LEAD = 8, 4, 2

GRAPH = graph.Graph(
    (
        "space",
        *_CONTENTS,
        *(f"black's gain in prospects if {content}" for content in _CONTENTS),
        *(f"prospect of the five around it {colour}" for colour in (1, 2)),
        "nearness to the end",
        *(f"fives with {black} and {gold}" for black, gold in _FILLINGS),
    ),
    tuple(f"{task} {colour}" for colour in (1, 2) for task in _TASKS),
    (
        "standing 1",
        "standing 2",
        "one",
        "gold moves",
        "black's lead in prospects",
        "empty spaces",
        "supply 1",
        "supply 2",
        *(f"{spaces} empty spaces" for spaces in range(1, _FEW_EMPTY + 1)),
        *(f"supply of {beads} for {colour}" for colour in (1, 2) for beads in range(_LOW_SUPPLY)),
        *(f"black leads by {lead}" for lead in range(-_NARROW_LEAD, _NARROW_LEAD + 1)),
    ),
    FIVE[1:],
)

_PLANE_OF_FILLING = np.zeros((6, 6), np.uint16)
_PLANE_OF_FILLING[tuple(np.transpose(_FILLINGS))] = [
    GRAPH.cell_features.index(f"fives with {black} and {gold}") for black, gold in _FILLINGS
]
_EMPTY, _SUPPLY, _LEVEL = map(
    GRAPH.position_features.index, ("1 empty spaces", "supply of 0 for 1", "black leads by 0")
)
_PROSPECT = worth_table(5 / 8, 1 / 8)
_BLACKS_LEAD = _PROSPECT - _PROSPECT.T
_GAINS = 3 * MAX_SPACES


@inlined
def _describe_step(rules: Rules, row: Row, lead: int, out: Planes) -> None:
    """`lead` is the mover's."""
    chooses = (row[TO_PLACE] > 0) & (row[TO_TAKE] > 0)
    if row[TO_PLACE]:
        out[row[TO_PLACE] - 1] = ONE
    if row[TO_TAKE]:
        out[3 + row[TO_TAKE]] = ONE
    out[6], out[7] = ONE * ((row[ROLL] == REPLACE) & (row[TO_TAKE] > 0)), ONE * chooses
    out[8] = chooses * max(-ONE, min(ONE * lead // 2, ONE))
    out[9] = out[8] * (empty_spaces(rules, row) <= row[TO_PLACE])


@inlined
def _describe_position(rules: Rules, row: Row, lead: int, out: Planes) -> None:
    """`lead` is black's."""
    empty = empty_spaces(rules, row)
    out[0], out[1] = clipped(ONE * lead // 2), clipped(-ONE * lead // 2)
    out[2], out[3] = ONE, ONE * row[PLAYER]
    out[4] = clipped(round(ONE / 2 * lead_by(rules, row, 0, _PROSPECT)))
    out[5] = empty * ONE // 16
    if 0 < empty <= _FEW_EMPTY:
        out[_EMPTY + empty - 1] = ONE
    for player in range(2):
        out[6 + player] = row[SUPPLY + player] * ONE // 16
        if row[SUPPLY + player] < _LOW_SUPPLY:
            out[_SUPPLY + player * _LOW_SUPPLY + row[SUPPLY + player]] = ONE
    out[_LEVEL + max(-_NARROW_LEAD, min(lead, _NARROW_LEAD))] = ONE


@OOMW.implements(graph.describe_graph)
def describe_graph(rules: Rules, row: Row, planes: Planes, facts: Planes) -> None:
    gains, lead = scratch(np.float64, _GAINS), 0
    for index in range(_GAINS):
        gains[index] = 0
    for five in range(rules.five_count):
        black, gold = beads_in(rules, row, five, 1), beads_in(rules, row, five, 2)
        lead += (black == 5) - (gold == 5)
        centre = planes[rules.square_of[rules.fives[five, 0]]]
        centre[7], centre[8] = (
            round(ONE * _PROSPECT[black, gold]),
            round(ONE * _PROSPECT[gold, black]),
        )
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
        out[0], out[1 + row[BOARD + space]], out[9] = ONE, ONE, nearness
        for content in range(3):
            out[4 + content] = clipped(round(1.5 * ONE * gains[3 * space + content]))
    _describe_step(rules, row, lead * (1 - 2 * row[PLAYER]), facts[row[PLAYER] * _TASK_PLANES :])
    _describe_position(rules, row, lead, facts[2 * _TASK_PLANES :])
