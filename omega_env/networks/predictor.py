"""A trained `graph` network as a player, with no torch: it values positions, and searches."""

import functools
import math
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Mask, Planes, Row, Rows, Streams
from omega_env._utils.errors import InputError
from omega_env.batching.planes import observer_for
from omega_env.core import interface
from omega_env.core.game import Game
from omega_env.core.rng import mix
from omega_env.core.row import BOARD, FINISHED, PLAYER, RECENT, STATUS, copy_row
from omega_env.jit import helper, inlined, kernel
from omega_env.jit.dispatch import Rules
from omega_env.networks.default_graph import describe_actions
from omega_env.networks.head import Buffers, Driver, run_network
from omega_env.networks.planes import ACTIONS, GRAPH, GROUPS, describe, graph_of, number_groups
from omega_env.networks.stored import Stored, check_fits
from omega_env.networks.weights import Weights, make_weights
from omega_env.search import gumbel
from omega_env.search.gumbel_trees import GROWN, Forest, backward, considered_visit, simulate

_LEAST_CELLS = 1024  # for a thread
_CELLS_AT_ONCE = 200_000  # in one tree; a search then returns to Python, which may have a Ctrl-C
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


@functools.lru_cache(maxsize=4)
def _cache_for(predictor: "GraphPredictor", game: Game) -> Cache:
    """It outlives a search, so the next step's finds much of its tree already valued."""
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


@kernel
def _grow_trees(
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


@kernel
def forwards(weights: Weights, buffers: Buffers, planes: Planes, outputs: Floats) -> None:
    for game in range(len(planes)):
        run_network(weights, buffers, planes[game], outputs[game])


class GraphPredictor:
    """Plays every board of the game that `arrays`, a network's weights, were trained on."""

    def __init__(self, arrays: Mapping[str, Array], game: Game, name: object) -> None:
        self.arrays = {key: np.array(array) for key, array in arrays.items()}
        self._weights = make_weights(arrays)
        self._trained_on, self._name = game, name
        self.planes = GROUPS if "groups" in arrays else ACTIONS if "extras" in arrays else GRAPH
        self.home_game: Game | None = game

    @classmethod
    def from_stored(cls, stored: Stored, name: object) -> "GraphPredictor":
        return cls(stored.weights, stored.game, name)

    def check(self, game: Game) -> None:
        check_fits(self._trained_on, game, self._name)
        if graph_of(game) != graph_of(self._trained_on):
            raise InputError(f"{self._name} was trained on other features than {game!r} has")

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        driver, shape = self._driver(game), observer_for(game, self.planes).shape
        if np.shape(planes)[1:] != shape:
            raise InputError(f"{self._name} takes planes={self.planes!r}, each of shape {shape}")
        by_square = np.array(planes, np.int8, order="C").reshape(-1, game.grid.squares, shape[-1])
        outputs = np.empty((len(planes), game.actions + 2 * game.players), np.float32)
        driver.run(forwards, by_square, outputs)
        win_logits = outputs[:, -game.players :]
        odds = np.exp(win_logits - win_logits.max(axis=1, keepdims=True))
        return outputs[:, : game.actions], odds / odds.sum(axis=1, keepdims=True)

    def evaluate(self, game: Game, rows: Rows) -> tuple[Floats, Floats]:
        def run(weights: Weights, buffers: Buffers, rows: Rows, *results: Floats) -> None:
            outputs = np.empty((len(rows), buffers.outputs.shape[1]), np.float32)
            run_rows(game.rules, weights, buffers, rows, buffers.planes, outputs)
            read_outputs(game.rules, rows, outputs, *results)

        logits = np.empty((len(rows), game.actions), np.float32)
        by_player = np.empty((len(rows), game.players), np.float32)
        self._driver(game).run(run, rows, logits, by_player)
        return logits, by_player

    def search(
        self, game: Game, rows: Rows, streams: Streams, settings: gumbel.Settings
    ) -> gumbel.SearchResult:
        grow = functools.partial(self._grow, game, settings.simulations)
        return gumbel.search_by(game, rows, streams, grow, settings)

    def _grow(
        self, game: Game, simulations: int, forest: Forest, roots: Rows, streams: Streams
    ) -> None:
        driver, most = self._driver(game), _CELLS_AT_ONCE // game.cells
        cache = _cache_for(self, game)

        def grow(buffers: Buffers, forest: Forest, trees: tuple[int, int], count: int) -> None:
            both = np.empty(game.actions + game.players, np.float32)
            logits, by_player = both[None, : game.actions], both[None, game.actions :]
            [path] = gumbel.make_paths(forest, 1)
            leaf = Leaf(game.start()[None], path, logits, by_player, both.view(np.uint32))
            network = game.rules, self._weights, buffers, cache
            _grow_trees(*network, forest, roots, streams, leaf, trees, count)

        def grow_trees(buffers: Buffers, part: slice) -> None:
            grow(buffers, forest, (part.start, part.stop), most)

        def grow_branches(buffers: Buffers, part: slice) -> None:
            for branch in branches[part]:
                grow(buffers, branch, (0, 1), count)

        if driver.threads != 1 and gumbel.can_branch(game, forest):
            for branches, count in gumbel.stages(forest, most):
                driver.spread(grow_branches, len(branches), count)
        else:
            for _ in range(0, 1 + simulations, most):
                driver.spread(grow_trees, len(roots), simulations)

    def _driver(self, game: Game) -> Driver:
        self.check(game)
        # Pools of workers set this variable, since their processes already fill the cores.
        asked = os.environ.get("OMP_NUM_THREADS", "")
        threads = max(1, int(asked)) if asked.isdecimal() else None
        return Driver(game, self._weights, threads, _LEAST_CELLS)

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphPredictor, (self.arrays, self._trained_on, self._name)
