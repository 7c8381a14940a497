"""Two players fill a square board, and each scores the pairs of their stones side by side."""

import numpy as np

from omega_env.gamekit import (
    BOARD,
    FINISHED,
    NOBODY,
    PLAYER,
    STATUS,
    WINNER,
    Layout,
    count_cells,
    helper,
    interface,
    set_cell,
)

PAIRS = Layout("pairs", neighbours=(np.uint16, (64, 4)))


@helper
def score(rules, row, colour):
    ends = 0
    for cell in range(rules.cells):
        for other in rules.neighbours[cell]:
            ends += row[BOARD + cell] == colour and row[BOARD + other] == colour
    return ends // 2


@PAIRS.implements(interface.is_legal)
def is_legal(rules, row, action):
    return row[BOARD + action] == 0


@PAIRS.implements(interface.play)
def play(rules, row, action):
    set_cell(rules, row, action, row[PLAYER] + 1)
    row[PLAYER] = 1 - row[PLAYER]
    if count_cells(rules, row, 0) == 0:
        lead = score(rules, row, 1) - score(rules, row, 2)
        row[STATUS] = FINISHED
        row[WINNER] = NOBODY if lead == 0 else int(lead < 0)


@PAIRS.implements(interface.standings)
def standings(rules, row, by_colour):
    for colour in (1, 2):
        by_colour[colour] = score(rules, row, colour)


PAIRS_V1 = PAIRS.copy()


@PAIRS_V1.implements(interface.describe)
def describe(rules, row, observer, facts):
    facts[0] = score(rules, row, observer + 1)
