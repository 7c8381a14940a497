"""A trained `graph` network behind an agent, with no torch."""

import functools
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from omega_env._utils.arrays import Array, Floats, Mask, Planes, Rows, Streams
from omega_env._utils.errors import InputError
from omega_env.batching.planes import observer_for
from omega_env.core.game import Game
from omega_env.jit import kernel
from omega_env.networks import evaluator
from omega_env.networks.evaluator import Cache, make_cache
from omega_env.networks.head import Buffers, Driver, run_network
from omega_env.networks.planes import ACTIONS, GRAPH, GROUPS, graph_of
from omega_env.networks.stored import Stored, check_fits
from omega_env.networks.weights import Weights, make_weights
from omega_env.search import gumbel
from omega_env.search.gumbel_trees import Forest

_LEAST_CELLS = 1024  # for a thread
_CELLS_AT_ONCE = 200_000  # in one tree; a search then returns to Python, which may have a Ctrl-C


def _threads() -> int | None:
    """Pools of workers set this variable, since their processes already fill the cores."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(asked)) if asked.isdecimal() else None


@kernel
def forwards(weights: Weights, buffers: Buffers, planes: Planes, outputs: Floats) -> None:
    for game in range(len(planes)):
        run_network(weights, buffers, planes[game], outputs[game])


@functools.lru_cache(maxsize=4)
def _cache_for(predictor: "GraphPredictor", game: Game) -> Cache:
    """It outlives a search, so the next step's finds much of its tree already valued."""
    return make_cache(game)


class GraphPredictor:
    """Plays every board of the game that `arrays`, a network's weights, were trained on."""

    def __init__(self, arrays: Mapping[str, Array], game: Game, name: object) -> None:
        self._arrays = {key: np.array(array) for key, array in arrays.items()}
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
            evaluator.run_rows(game.rules, weights, buffers, rows, buffers.planes, outputs)
            evaluator.read_outputs(game.rules, rows, outputs, *results)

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
            leaf = evaluator.make_leaf(game, gumbel.make_paths(forest, 1)[0])
            network = game.rules, self._weights, buffers, cache
            evaluator.grow_trees(*network, forest, roots, streams, leaf, trees, count)

        def grow_trees(buffers: Buffers, part: slice) -> None:
            grow(buffers, forest, (part.start, part.stop), most)

        def grow_branches(
            branches: list[Forest], count: int, buffers: Buffers, part: slice
        ) -> None:
            for branch in branches[part]:
                grow(buffers, branch, (0, 1), count)

        if driver.threads != 1 and gumbel.can_branch(game, forest):
            for branches, count in gumbel.stages(forest, most):
                driver.spread(
                    functools.partial(grow_branches, branches, count), len(branches), count
                )
        else:
            for _ in range(0, 1 + simulations, most):
                driver.spread(grow_trees, len(roots), simulations)

    def _driver(self, game: Game) -> Driver:
        self.check(game)
        return Driver(game, self._weights, _threads(), _LEAST_CELLS)

    def __reduce__(self) -> tuple[Any, ...]:
        return GraphPredictor, (self._arrays, self._trained_on, self._name)
