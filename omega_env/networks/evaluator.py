"""The `graph` network as a player: from positions to logits and win probabilities, and search.

Threads share the table with no lock (Hyatt and Mann, 2002). An entry's key mixes the position's
hash with that of the entry itself, so one that is half written matches nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Planes, Rows, Streams
from omega_env.core import interface
from omega_env.core.game import Game
from omega_env.core.rng import mix
from omega_env.core.row import BOARD, FINISHED, PLAYER, RECENT, STATUS, copy_row
from omega_env.jit import helper, inlined, kernel
from omega_env.jit.dispatch import Rules
from omega_env.networks.default_graph import describe_actions
from omega_env.networks.head import Buffers, run_network
from omega_env.networks.planes import describe, graph_of, number_groups
from omega_env.networks.weights import Weights
from omega_env.search.gumbel_trees import GROWN, Forest, back_up, visits_due, walk

_BYTES = 16 * 2**20


class Cache(NamedTuple):
    slots: tuple[int, int]  # the range of a row that decides what the network sees
    keys: Array
    entries: Array  # each the bits of some float32 numbers


def make_cache(game: Game) -> Cache:
    """With room in each entry for logits and win probabilities."""
    slots = RECENT if graph_of(game).shows_recent else PLAYER, BOARD + game.cells
    numbers = game.actions + game.players
    count = _BYTES // (4 * numbers)
    return Cache(slots, np.zeros(count, np.uint64), np.zeros((count, numbers), np.uint32))


@helper
def hash_of(numbers: Array) -> np.uint64:
    total = np.uint64(1)
    for number in numbers:
        total = mix(total + np.uint64(number))
    return total


@helper
def recall(cache: Cache, position: np.uint64, entry: Array) -> bool:
    """Whether the cache has the position with this hash. If so, `entry` now holds it."""
    slot = position % np.uint64(len(cache.keys))
    for index in range(len(entry)):
        entry[index] = cache.entries[slot, index]
    return bool(cache.keys[slot] == position ^ hash_of(entry))


@helper
def remember(cache: Cache, position: np.uint64, entry: Array) -> None:
    slot = position % np.uint64(len(cache.keys))
    for index in range(len(entry)):
        cache.entries[slot, index] = entry[index]
    cache.keys[slot] = position ^ hash_of(entry)


_LARGEST_LOGIT = 1e9


@inlined
def _tamed(logit: float) -> float:
    """Weights that have diverged must still leave the search a legal action."""
    return logit if abs(logit) < _LARGEST_LOGIT else 0.0


@kernel
def run_rows(
    rules: Rules, weights: Weights, buffers: Buffers, rows: Rows, planes: Planes, outputs: Floats
) -> None:
    """Paint each mover's `planes`, which may all be one, and run the network on them."""
    for game in range(len(rows)):
        row, own = rows[game], planes[game % len(planes)]
        mover = int(np.int64(row[PLAYER]))  # as wide as other callers', so that they share code
        describe(rules, row, mover, own, len(weights.trunk.stem))
        if len(weights.trunk.groups):
            number_groups(buffers.board, rules.players, row, own)
        if len(weights.extras):
            describe_actions(rules, row, own, buffers.first_action_plane)
        run_network(weights, buffers, own, outputs[game])


@kernel
def read_outputs(
    rules: Rules, rows: Rows, outputs: Floats, logits: Floats, by_player: Floats
) -> None:
    """Write logits, with -inf for illegal actions, and win probabilities by player."""
    for game in range(len(rows)):
        players, row = rules.players, rows[game]
        for action in range(rules.actions):
            is_legal = interface.is_legal(rules, row, action)
            logits[game, action] = _tamed(outputs[game, action]) if is_legal else -np.inf
        win_logits, top, total = outputs[game, rules.actions + players :], -np.inf, 0.0
        for seat in range(players):
            top = max(top, _tamed(win_logits[seat]))
        for seat in range(players):
            odds = math.exp(_tamed(win_logits[seat]) - top)
            by_player[game, (row[PLAYER] + seat) % players] = odds
            total += odds
        for player in range(players):
            by_player[game, player] /= total


class Leaf(NamedTuple):
    """One thread's memory for a simulation, as a batch of one position."""

    rows: Rows
    path: Array
    logits: Floats
    by_player: Floats
    entry: Array  # those two as the cache holds them


def make_leaf(game: Game, path: Array) -> Leaf:
    both = np.empty(game.actions + game.players, np.float32)
    logits, by_player = both[None, : game.actions], both[None, game.actions :]
    return Leaf(game.start()[None], path, logits, by_player, both.view(np.uint32))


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
    rows, path, logits, by_player, entry = leaf
    row = rows[0]
    for game in range(*trees):
        for _ in range(most):
            if visits_due(forest, game) == GROWN:
                break
            copy_row(roots[game], row)
            end = walk(rules, forest, game, row, streams[game], path)
            position = hash_of(row[cache.slots[0] : cache.slots[1]])
            if row[STATUS] < FINISHED and not recall(cache, position, entry):
                run_rows(rules, weights, buffers, rows, buffers.planes, buffers.outputs)
                read_outputs(rules, rows, buffers.outputs, logits, by_player)
                remember(cache, position, entry)
            back_up(rules, forest, game, row, end, path, logits[0], by_player[0])
