"""The `graph` network as a player: from positions to logits and win probabilities, and search."""

import math
from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Floats, Planes, Row, Rows, Streams
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel
from omega_env.core import interface
from omega_env.core.game import Game
from omega_env.core.row import FINISHED, PLAYER, STATUS, copy_row
from omega_env.networks.cache import Cache, hash_of, recall, remember
from omega_env.networks.head import Buffers, run_network
from omega_env.networks.planes import describe, number_groups
from omega_env.networks.weights import Weights
from omega_env.search.gumbel_trees import GROWN, Forest, back_up, visits_due, walk

_LARGEST_LOGIT = 1e9


@inlined
def _tamed(logit: float) -> float:
    """Weights that have diverged must still leave the search a legal action."""
    return logit if abs(logit) < _LARGEST_LOGIT else 0.0


@helper
def run_on_row(
    rules: Rules, weights: Weights, buffers: Buffers, row: Row, planes: Planes, outputs: Floats
) -> None:
    """Paint the mover's `planes`, and write what `run_network` makes of them."""
    describe(rules, row, row[PLAYER], planes, len(weights.trunk.stem))
    if len(weights.trunk.groups):
        number_groups(buffers.board, rules.players, row, planes)
    run_network(weights, buffers, planes, outputs)


@helper
def _evaluate(
    rules: Rules,
    weights: Weights,
    buffers: Buffers,
    row: Row,
    logits: Floats,
    win_probabilities: Floats,
) -> None:
    players, mover, outputs = rules.players, row[PLAYER], buffers.outputs
    run_on_row(rules, weights, buffers, row, buffers.planes, outputs)
    for action in range(rules.actions):
        is_legal = interface.is_legal(rules, row, action)
        logits[action] = _tamed(outputs[action]) if is_legal else -np.inf
    win_logits, top, total = outputs[rules.actions + players :], -np.inf, 0.0
    for seat in range(players):
        top = max(top, _tamed(win_logits[seat]))
    for seat in range(players):
        odds = math.exp(_tamed(win_logits[seat]) - top)
        win_probabilities[(mover + seat) % players] = odds
        total += odds
    for player in range(players):
        win_probabilities[player] /= total


@kernel
def evaluate_games(
    rules: Rules, weights: Weights, buffers: Buffers, rows: Rows, logits: Floats, by_player: Floats
) -> None:
    """Write logits, with -inf for illegal actions, and win probabilities by player."""
    for game in range(len(rows)):
        _evaluate(rules, weights, buffers, rows[game], logits[game], by_player[game])


class Leaf(NamedTuple):
    """One thread's memory for a simulation."""

    row: Row
    path: Array
    logits: Floats
    win_probabilities: Floats
    entry: Array  # those two as the cache holds them


def make_leaf(game: Game, row: Row, path: Array) -> Leaf:
    both = np.empty(game.actions + game.players, np.float32)
    return Leaf(row.copy(), path, both[: game.actions], both[game.actions :], both.view(np.uint32))


@kernel
def simulate(
    rules: Rules,
    weights: Weights,
    buffers: Buffers,
    cache: Cache,
    forest: Forest,
    roots: Rows,
    streams: Streams,
    leaf: Leaf,
    trees: tuple[int, int],
    most: int,
) -> None:
    """Run up to `most` more simulations in each of a range of the trees."""
    row, path, logits, win_probabilities, entry = leaf
    for game in range(*trees):
        for _ in range(most):
            if visits_due(forest, game) == GROWN:
                break
            copy_row(roots[game], row)
            end = walk(rules, forest, game, row, streams[game], path)
            position = hash_of(row[cache.slots[0] : cache.slots[1]])
            if row[STATUS] < FINISHED and not recall(cache, position, entry):
                _evaluate(rules, weights, buffers, row, logits, win_probabilities)
                remember(cache, position, entry)
            back_up(rules, forest, game, row, end, path, logits, win_probabilities)
