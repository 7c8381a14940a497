"""The compiled rewards. Each is the change in what a position is worth to a player."""

import numpy as np

from omega_env.arrays import Array, Floats, Row, Rows
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel, scratch
from omega_env.core import interface
from omega_env.core.row import (
    FINISHED,
    FORFEITED,
    MAX_PLAYERS,
    NOBODY,
    PLAYER,
    STATUS,
    WINNER,
    colour_of,
)

# A reward scheme is the sum of its flags.
WIN = 0
MARGIN = 1
SHAPED = 2

# Beyond any game's margin, so that resigning never pays better than playing on.
FORFEIT_MARGIN = 64.0
COLOUR_SLOTS = MAX_PLAYERS + 1


@inlined
def outcome(rules: Rules, row: Row, player: int) -> float:
    """1 for the winner, with -1 shared among the others; 0 for a draw or no result."""
    if row[WINNER] == NOBODY:
        return 0.0
    return 1.0 if row[WINNER] == player else -1.0 / (rules.players - 1)


def win_probabilities_of(outcomes: Array) -> Array:
    """Each player's share of the win, from their `outcome`s along the last axis."""
    players = outcomes.shape[-1]
    shares: Array = (outcomes * (players - 1) + 1) / players
    return shares


@inlined
def lead(rules: Rules, by_colour: Array, colour: int) -> float:
    """A colour's standing less the best of the others'."""
    best_other = -np.inf
    for other in range(1, rules.players + 1):
        if other != colour:
            best_other = max(best_other, by_colour[other])
    return float(by_colour[colour] - best_other)


@helper
def appraise(rules: Rules, row: Row, scheme: int, worth: Array) -> None:
    """Write the total that each player has earned on reaching this position."""
    if row[STATUS] == FORFEITED:
        penalty = FORFEIT_MARGIN if scheme & MARGIN else 1.0
        for player in range(rules.players):
            worth[player] = -penalty if player == row[PLAYER] else penalty / (rules.players - 1)
    elif scheme & (MARGIN if row[STATUS] == FINISHED else SHAPED):
        by_colour = scratch(np.float64, COLOUR_SLOTS)
        interface.standings(rules, row, by_colour)
        for player in range(rules.players):
            worth[player] = lead(rules, by_colour, colour_of(rules, row, player))
    else:
        for player in range(rules.players):
            worth[player] = outcome(rules, row, player)


@inlined
def pay(rules: Rules, row: Row, scheme: int, paid: Array, rewards: Floats) -> None:
    """Write what each player is due, given what was `paid` so far, and add it to that."""
    worth = scratch(np.float64, MAX_PLAYERS)
    appraise(rules, row, scheme, worth)
    for player in range(rules.players):
        rewards[player] = worth[player] - paid[player]
        paid[player] = worth[player]


@kernel
def pay_games(rules: Rules, rows: Rows, scheme: int, paid: Array, rewards: Floats) -> None:
    for game in range(len(rows)):
        pay(rules, rows[game], scheme, paid[game], rewards[game])


@kernel
def appraise_games(rules: Rules, rows: Rows, scheme: int, worth: Array) -> None:
    for game in range(len(rows)):
        appraise(rules, rows[game], scheme, worth[game])
