"""The whole `graph` network for one position: the trunk, and a small head on what it pools.

final = standing + sum over nodes of (row @ gains)
    out = leaky_relu(summary @ hidden) @ out
    value = lead(final) - lead(standing) + out

A value is thus mostly a sum over the nodes, which carries over to other boards. The `summary`
holds the rows' sum and top, both squashed, the facts, and each colour's final lead.

An extra action's logit is a number of `out`. With the planes called `actions`, each adds its own
read-out of the hidden layer, and the logit of the node that it fills.
"""

import math
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Floats, Planes
from omega_env.batching.threads import per_thread
from omega_env.core.game import Game
from omega_env.core.graph import ONE
from omega_env.jit import inlined, kernel
from omega_env.jit.pointers import packed
from omega_env.jit.vectors import LANES, aligned_zeros, multiply
from omega_env.networks import trunk
from omega_env.networks.default_graph import ACTION_NUMBER
from omega_env.networks.planes import board_of, graph_of
from omega_env.networks.stem import LEAK
from omega_env.networks.trunk import Board, TrunkBuffers
from omega_env.networks.weights import Weights

PART_SCALE = 1 / 32  # of each node's part of a sum over the board, so that the sum starts small


class Buffers(NamedTuple):
    """One thread's memory for one board."""

    players: int
    first_action_plane: int
    board: Board
    trunk: TrunkBuffers
    outputs: Floats  # (1, outputs), for a caller that keeps none
    query: Floats  # (1, width)
    pooled: Floats  # (2, width): the rows' scaled sum, and their top
    finals: Floats  # (1, LANES), by colour
    summary: Floats  # (1, 2 * width + facts + players)
    facts: Floats  # within the summary: the observer's colour, the step, the standings, and more
    step: Floats  # (1, step features), within the facts
    hidden: Floats  # (1, width)
    out: Floats  # (1, LANES)


@per_thread
def buffers_for(game: Game, stem_shape: tuple[int, int], hops: int) -> Buffers:
    board, graph, (features, width) = board_of(game), graph_of(game), stem_shape
    steps = len(graph.step_features)
    facts = game.players + steps + len(graph.position_features)
    summary = aligned_zeros(1, 2 * width + facts + game.players)
    buffers = Buffers(
        players=game.players,
        first_action_plane=len(graph.cell_features),
        board=board,
        trunk=trunk.make_trunk_buffers(board, game.players, features, width, hops),
        outputs=aligned_zeros(1, game.actions + 2 * game.players),
        query=aligned_zeros(1, width),
        pooled=aligned_zeros(2, width),
        finals=aligned_zeros(1, LANES),
        summary=summary,
        facts=summary[0, 2 * width : -game.players],
        step=summary[:, 2 * width + game.players :][:, :steps],
        hidden=aligned_zeros(1, width),
        out=aligned_zeros(1, LANES),
    )
    return packed(buffers)


@inlined
def colour_at(buffers: Buffers, seat: int) -> int:
    """Less 1, of the seat that is this many after the observer's."""
    own = 0
    for colour in range(buffers.players):
        own = colour if buffers.facts[colour] > buffers.facts[own] else own
    return (own + seat) % buffers.players


@inlined
def best_rival(standings: Floats, players: int, colour: int) -> int:
    best = (colour + 1) % players
    for other in range(players):
        if other != colour and standings[other] > standings[best]:
            best = other
    return best


@inlined
def _lead(standings: Floats, players: int, colour: int) -> float:
    return float(standings[colour] - standings[best_rival(standings, players, colour)])


@inlined
def _run_head(weights: Weights, buffers: Buffers, outputs: Floats) -> None:
    players, width, pooled = buffers.players, buffers.hidden.shape[1], buffers.pooled
    summary, hidden, out = buffers.summary[0], buffers.hidden[0], buffers.out[0]
    for column in range(width):
        pooled[0, column] *= np.float32(PART_SCALE)
        total, top = pooled[0, column], pooled[1, column]
        summary[column] = total / (np.float32(1) + abs(total))
        summary[np.uint64(width + column)] = top / (np.float32(1) + top)
    multiply(pooled[:1], weights.gains, buffers.finals)
    finals, standings = buffers.finals[0], buffers.facts[players + len(weights.queries) :]
    for colour in range(players):
        finals[colour] += standings[colour]
    for colour in range(players):
        summary[len(summary) - players + colour] = 2 * math.asinh(_lead(finals, players, colour))
    multiply(buffers.summary, weights.hidden, buffers.hidden)
    for column in range(width):
        hidden[column] = max(hidden[column], hidden[column] * np.float32(LEAK))
    multiply(buffers.hidden, weights.out, buffers.out)

    actions = len(outputs) - 2 * players
    for action in range(len(buffers.board.square_of), actions):
        outputs[action] = out[2 * players]
    for seat in range(players):
        colour = colour_at(buffers, seat)
        to_come = _lead(finals, players, colour) - _lead(standings, players, colour)
        outputs[actions + seat] = to_come + out[colour]
        outputs[actions + players + seat] = out[players + colour]


@inlined
def action_at(buffers: Buffers, planes: Planes, node: int, actions: int) -> int:
    """The extra action that fills this node, or -1. A caller's planes may hold anything."""
    number = planes[buffers.trunk.square_of[node], buffers.first_action_plane + ACTION_NUMBER]
    action = len(buffers.board.square_of) + number - 1
    return int(action) if number > 0 and action < actions else -1


@inlined
def _add_extra_logits(extras: Floats, buffers: Buffers, planes: Planes, logits: Floats) -> None:
    cells = len(buffers.board.square_of)
    for extra in range(len(logits) - cells):
        for column in range(extras.shape[1]):
            logits[cells + extra] += extras[extra, column] * buffers.hidden[0, column]
    for node in range(buffers.trunk.node_count[0]):
        action = action_at(buffers, planes, node, len(logits))
        if action >= 0:
            logits[action] += logits[buffers.trunk.cell_of[node]]


@kernel
def forwards(weights: Weights, buffers: Buffers, planes: Planes, outputs: Floats) -> None:
    """Write for each position the logits, then the values and the win logits by seat."""
    for game in range(len(planes)):
        own, out = planes[game], outputs[game]
        facts = own[buffers.board.square_of[0], len(weights.trunk.stem) :]
        for fact in range(len(buffers.facts)):
            buffers.facts[fact] = facts[fact] * np.float32(1 / ONE)
        multiply(buffers.step, weights.queries, buffers.query)
        nodes = trunk.run_trunk(weights.trunk, buffers.board, own, buffers.trunk)
        trunk.read_out(buffers.query, buffers.trunk, nodes, out, buffers.pooled)
        _run_head(weights, buffers, out)
        if len(weights.extras):
            _add_extra_logits(weights.extras, buffers, own, out[: -2 * buffers.players])
