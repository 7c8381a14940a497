"""A trained `graph` network as a player, with no torch: it values positions, and searches."""

import functools
import math
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Mask, Planes, Row, Rows, Streams
from omega_env._utils.errors import InputError
from omega_env.batching.planes import observer_for
from omega_env.core import interface
from omega_env.core.game import Game
from omega_env.core.rng import mix
from omega_env.core.row import BOARD, FINISHED, MAX_ROW, PLAYER, RECENT, STATUS, copy_row
from omega_env.jit import helper, inlined, kernel, scratch
from omega_env.jit.dispatch import Rules
from omega_env.jit.pointers import packed
from omega_env.networks.driver import Driver, Pipeline, run_row
from omega_env.networks.planes import graph_of
from omega_env.networks.stored import Stored, check_fits
from omega_env.networks.weights import make_weights, planes_of
from omega_env.search import gumbel
from omega_env.search.gumbel_trees import GROWN, Forest, backward, considered_visit, simulate
from omega_env.search.trees import MAX_DEPTH

_LEAST_CELLS = 1024  # for a thread
_CELLS_AT_ONCE = 200_000  # in one tree; a search then returns to Python, which may have a Ctrl-C
_CACHE_BYTES = 16 * 2**20
_LARGEST_LOGIT = 1e9


class Cache(NamedTuple):
    """The network's outputs for recent positions, which a search meets again by other moves.

    Threads share it with no lock (Hyatt and Mann, 2002). A key mixes the position's hash with that
    of the entry itself, so one that is half written matches nothing.
    """

    first_slot: int  # from here to the end of the board, a row decides what the network sees
    keys: Array
    entries: Array  # the bits of the float32 logits and win probabilities


@functools.lru_cache(maxsize=4)
def _cache_for(predictor: "GraphPredictor", game: Game) -> Cache:
    """It outlives a search, so the next step's finds much of its tree already valued."""
    first_slot = RECENT if graph_of(game).shows_recent else PLAYER
    numbers = game.actions + game.players
    count = _CACHE_BYTES // (4 * numbers)
    keys, entries = np.zeros(count, np.uint64), np.zeros((count, numbers), np.uint32)
    return packed(Cache(first_slot, keys, entries))


@helper
def _hash_of(numbers: Array) -> np.uint64:
    """No term waits for another, so the processor works on many at once."""
    total = np.uint64(0)
    for index in range(len(numbers)):
        total += mix(np.uint64(index + 1 << 32 | np.uint32(numbers[index])))
    return total


@helper
def _recall(cache: Cache, position: np.uint64, entry: Array) -> bool:
    """Whether the cache has the position with this hash. If so, `entry` now holds it."""
    slot = position % np.uint64(len(cache.keys))
    copy_row(cache.entries[slot], entry)
    return bool(cache.keys[slot] == position ^ _hash_of(entry))


@helper
def _remember(cache: Cache, position: np.uint64, entry: Array) -> None:
    slot = position % np.uint64(len(cache.keys))
    copy_row(entry, cache.entries[slot])
    cache.keys[slot] = position ^ _hash_of(entry)


@inlined
def _finite(logit: float) -> float:
    """Weights that have diverged must still leave the search a legal action."""
    return logit if abs(logit) < _LARGEST_LOGIT else 0.0


@helper
def _read_outputs(rules: Rules, row: Row, outputs: Floats, logits: Floats, wins: Floats) -> None:
    """Write logits, with -inf for illegal actions, and win probabilities by player."""
    players = rules.players
    for action in range(rules.actions):
        logit = _finite(outputs[0, action])
        logits[action] = logit if interface.is_legal(rules, row, action) else -np.inf
    win_logits, top, total = outputs[0, rules.actions + players :], -np.inf, 0.0
    for seat in range(players):
        top = max(top, _finite(win_logits[seat]))
    for seat in range(players):
        odds = math.exp(_finite(win_logits[seat]) - top)
        wins[(row[PLAYER] + seat) % players] = odds
        total += odds
    for player in range(players):
        wins[player] /= total


@kernel
def _evaluate(rules: Rules, pipeline: Pipeline, rows: Rows, logits: Floats, wins: Floats) -> None:
    outputs, latest = pipeline.buffers.outputs, np.uint64(0)
    for game in range(len(rows)):
        position = _hash_of(rows[game])
        if position != latest:  # games that start together are often alike
            run_row(rules, pipeline, rows[game : game + 1], pipeline.planes, outputs)
        _read_outputs(rules, rows[game], outputs, logits[game], wins[game])
        latest = position


@kernel
def _grow_trees(
    rules: Rules,
    pipeline: Pipeline,
    cache: Cache,
    forest: Forest,
    roots: Rows,
    streams: Streams,
    games: tuple[int, int],
    most: int,
) -> None:
    """Run up to `most` more simulations in each of a range of the forest's games."""
    row, path = pipeline.rows[0], scratch(np.int32, MAX_DEPTH, 3)[: forest.values.shape[1]]
    both = scratch(np.float32, MAX_ROW)[: rules.actions + rules.players]
    logits, by_player, entry = both[: rules.actions], both[rules.actions :], both.view(np.uint32)
    for game in range(*games):
        root, stream = roots[forest.tree_of[game]], streams[forest.tree_of[game]]
        for _ in range(most):
            if considered_visit(forest, game) == GROWN:
                break
            copy_row(root, row)
            end = simulate(rules, forest, game, row, stream, path)
            position = _hash_of(row[cache.first_slot : BOARD + rules.cells])
            if row[STATUS] < FINISHED and not _recall(cache, position, entry):
                run_row(rules, pipeline, pipeline.rows, pipeline.planes, pipeline.buffers.outputs)
                _read_outputs(rules, row, pipeline.buffers.outputs, logits, by_player)
                _remember(cache, position, entry)
            backward(rules, forest, game, row, end, logits, by_player)


class GraphPredictor:
    """Plays every board of the game that `arrays`, a network's weights, were trained on."""

    def __init__(self, arrays: Mapping[str, Array], game: Game, name: object) -> None:
        self.arrays = {key: np.array(array) for key, array in arrays.items()}
        self._weights = make_weights(arrays)
        self._trained_on, self._name = game, name
        self.planes = planes_of(self._weights)
        self._drivers: dict[Game, Driver] = {}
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
        outputs = driver.forwards(by_square)
        win_logits = outputs[:, -game.players :]
        odds = np.exp(win_logits - win_logits.max(axis=1, keepdims=True))
        return outputs[:, : game.actions], odds / odds.sum(axis=1, keepdims=True)

    def evaluate(self, game: Game, rows: Rows) -> tuple[Floats, Floats]:
        driver, logits = self._driver(game), np.empty((len(rows), game.actions), np.float32)
        by_player = np.empty((len(rows), game.players), np.float32)

        def run(part: slice) -> None:
            _evaluate(game.rules, driver.pipeline(), rows[part], logits[part], by_player[part])

        driver.spread(run, len(rows))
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

        def grow(forest: Forest, count: int, part: slice) -> None:
            games = part.start, part.stop
            _grow_trees(game.rules, driver.pipeline(), cache, forest, roots, streams, games, count)

        stages: Iterable[tuple[Forest, int]] = [(forest, most)] * (1 + simulations // most)
        if driver.threads != 1 and gumbel.can_branch(game, forest):
            stages = gumbel.stages(forest, most)
        for stage, count in stages:
            runs = min(count, simulations)
            driver.spread(functools.partial(grow, stage, count), len(stage.used), runs)

    def _driver(self, game: Game) -> Driver:
        if (driver := self._drivers.get(game)) is None:
            self.check(game)
            driver = self._drivers[game] = Driver(game, self._weights, None, _LEAST_CELLS)
        # Pools of workers set this variable, since their processes already fill the cores.
        asked = os.environ.get("OMP_NUM_THREADS", "")
        driver.threads = max(1, int(asked)) if asked.isdecimal() else None
        return driver

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphPredictor, (self.arrays, self._trained_on, self._name)
