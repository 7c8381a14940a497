"""Valuing a leaf, and the chance nodes of `mcts`.

A chance node keeps a value for every face, and passes up their mean, not the one sample. The
luck of one roll is far larger than the difference between two moves, and would drown it.
Its `edges[player, face - 1]` are mean shares, and `edges[_SAMPLES]` count them.
"""

import numpy as np

from omega_env.arrays import Floats, Row, Stream
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, scratch
from omega_env.core import interface
from omega_env.core.row import FINISHED, MAX_PLAYERS, STATUS, copy_row
from omega_env.search.trees import final_probabilities

_SAMPLES = MAX_PLAYERS


@helper
def value_leaf(
    rules: Rules, row: Row, plain: bool, stream: Stream, win_probabilities: Floats
) -> None:
    """Write each player's share, by `estimate_wins` or else by a playout. It uses up `row`."""
    if plain or not interface.estimate_wins(rules, row, win_probabilities):
        if row[STATUS] < FINISHED:
            interface.play_out(rules, row, stream)
        final_probabilities(rules, row, win_probabilities)


@helper
def open_chance(rules: Rules, row: Row, spare: Row, edges: Floats, stream: Stream) -> None:
    win_probabilities = scratch(np.float32, MAX_PLAYERS)
    for face in range(rules.faces):
        copy_row(row, spare)
        interface.apply_roll(rules, spare, face + 1)
        value_leaf(rules, spare, False, stream, win_probabilities)
        edges[_SAMPLES, face] = 1
        for player in range(rules.players):
            edges[player, face] = win_probabilities[player]


@inlined
def add_sample(rules: Rules, edges: Floats, face: int, win_probabilities: Floats) -> None:
    edges[_SAMPLES, face] += 1
    for player in range(rules.players):
        edges[player, face] += (win_probabilities[player] - edges[player, face]) / edges[
            _SAMPLES, face
        ]


@inlined
def expect(rules: Rules, edges: Floats, win_probabilities: Floats) -> None:
    for player in range(rules.players):
        win_probabilities[player] = 0
        for face in range(rules.faces):
            win_probabilities[player] += edges[player, face] / rules.faces
