"""The `graph` network as a player: from positions to logits and win probabilities, and search."""

import math
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Planes, Row, Rows, Streams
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
from omega_env.search.gumbel_trees import GROWN, Forest, backward, considered_visit, simulate

_CACHE_BYTES = 16 * 2**20
_LARGEST_LOGIT = 1e9


class Cache(NamedTuple):
    """The network's outputs for recent positions, which a search meets again by other moves.

    Threads share it with no lock (Hyatt and Mann, 2002). A key mixes the position's hash with that
    of the entry itself, so one that is half written matches nothing.
    """

    slots: tuple[int, int]  # the range of a row that decides what the network sees
    keys: Array
    entries: Array  # the bits of the float32 logits and win probabilities


def make_cache(game: Game) -> Cache:
    slots = RECENT if graph_of(game).shows_recent else PLAYER, BOARD + game.cells
    numbers = game.actions + game.players
    count = _CACHE_BYTES // (4 * numbers)
    return Cache(slots, np.zeros(count, np.uint64), np.zeros((count, numbers), np.uint32))


@helper
def _hash_of(numbers: Array) -> np.uint64:
    total = np.uint64(1)
    for number in numbers:
        total = mix(total + np.uint64(number))
    return total


@helper
def _recall(cache: Cache, position: np.uint64, entry: Array) -> bool:
    """Whether the cache has the position with this hash. If so, `entry` now holds it."""
    slot = position % np.uint64(len(cache.keys))
    for index in range(len(entry)):
        entry[index] = cache.entries[slot, index]
    return bool(cache.keys[slot] == position ^ _hash_of(entry))


@helper
def _remember(cache: Cache, position: np.uint64, entry: Array) -> None:
    slot = position % np.uint64(len(cache.keys))
    for index in range(len(entry)):
        cache.entries[slot, index] = entry[index]
    cache.keys[slot] = position ^ _hash_of(entry)


@inlined
def _finite(logit: float) -> float:
    """Weights that have diverged must still leave the search a legal action."""
    return logit if abs(logit) < _LARGEST_LOGIT else 0.0


@inlined
def _describe_actions_for(
    extras: Floats | None, rules: Rules, row: Row, planes: Planes, first: int
) -> None:
    if extras is not None:  # numba drops the branch, but only for an argument
        describe_actions(rules, row, planes, first)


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
        _describe_actions_for(weights.extras, rules, row, own, buffers.first_action_plane)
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
            logits[game, action] = _finite(outputs[game, action]) if is_legal else -np.inf
        win_logits, top, total = outputs[game, rules.actions + players :], -np.inf, 0.0
        for seat in range(players):
            top = max(top, _finite(win_logits[seat]))
        for seat in range(players):
            odds = math.exp(_finite(win_logits[seat]) - top)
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
def grow_trees(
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
            if considered_visit(forest, game) == GROWN:
                break
            copy_row(roots[game], row)
            end = simulate(rules, forest, game, row, streams[game], path)
            position = _hash_of(row[cache.slots[0] : cache.slots[1]])
            if row[STATUS] < FINISHED and not _recall(cache, position, entry):
                run_rows(rules, weights, buffers, rows, buffers.planes, buffers.outputs)
                read_outputs(rules, rows, buffers.outputs, logits, by_player)
                _remember(cache, position, entry)
            backward(rules, forest, game, row, end, logits[0], by_player[0])
