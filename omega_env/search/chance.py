"""Valuing a leaf, and the chance nodes of `mcts`.

A chance node keeps a value for every face, and passes up their mean, not the one sample. The
luck of one roll is far larger than the difference between two moves, and would drown it.
Its `edges[player, face - 1]` are mean shares, and `edges[_SAMPLES]` count them.
"""

import numpy as np

from omega_env.core import interface
from omega_env.core.arrays import Floats, Row, Stream
from omega_env.core.dispatch import Rules
from omega_env.core.jit import helper, inlined, scratch
from omega_env.core.row import FINISHED, MAX_PLAYERS, STATUS, copy_row
from omega_env.search.shares import final_shares

_SAMPLES = MAX_PLAYERS


@helper
def value_leaf(rules: Rules, row: Row, plain: bool, stream: Stream, shares: Floats) -> None:
    """Write each player's share, by the game's judge or else by a playout. It uses up `row`."""
    if plain or not interface.judge(rules, row, shares):
        if row[STATUS] < FINISHED:
            interface.play_out(rules, row, stream)
        final_shares(rules, row, shares)


@helper
def open_chance(rules: Rules, row: Row, spare: Row, edges: Floats, stream: Stream) -> None:
    shares = scratch(np.float32, MAX_PLAYERS)
    for face in range(rules.faces):
        copy_row(row, spare)
        interface.apply_roll(rules, spare, face + 1)
        value_leaf(rules, spare, False, stream, shares)
        edges[_SAMPLES, face] = 1
        for player in range(rules.players):
            edges[player, face] = shares[player]


@inlined
def add_sample(rules: Rules, edges: Floats, face: int, shares: Floats) -> None:
    edges[_SAMPLES, face] += 1
    for player in range(rules.players):
        edges[player, face] += (shares[player] - edges[player, face]) / edges[_SAMPLES, face]


@inlined
def expect(rules: Rules, edges: Floats, shares: Floats) -> None:
    for player in range(rules.players):
        shares[player] = 0
        for face in range(rules.faces):
            shares[player] += edges[player, face] / rules.faces
