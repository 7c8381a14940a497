"""How `greedy` and `heuristic` rate Oomw's moves: by the worth of the fives that they touch."""

import math

import numpy as np

from omega_env.arrays import Array, Row
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import scratch
from omega_env.core import interface
from omega_env.core.row import FINISHED, PLAYER, STATUS, TO_MOVE
from omega_env.games.oomw.board import MAX_SPACES
from omega_env.games.oomw.layout import OOMW
from omega_env.games.oomw.prospects import gains_by, lead_by, worth_table
from omega_env.games.oomw.rules import empty_spaces, is_legal, play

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
