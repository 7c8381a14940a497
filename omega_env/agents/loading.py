"""Agents that come from outside the package's code: files, shipped weights and users' modules."""

import functools
import importlib
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from omega_env._utils.arrays import Floats, Mask, Planes, Rows, Streams
from omega_env._utils.errors import InputError, MissingExtraError, import_extra
from omega_env._utils.registry import search_working_folder
from omega_env._utils.text import in_one_line
from omega_env.agents import network
from omega_env.agents.network import Predictor
from omega_env.agents.policy import as_batch_agent
from omega_env.agents.protocol import BatchAgent
from omega_env.core.game import Game
from omega_env.networks.planes import COMPILED_PLANES, GRAPH
from omega_env.networks.predictor import GraphPredictor
from omega_env.networks.stored import read_stored
from omega_env.search import gumbel


def loader(kind: str) -> Any:
    """Loaders are entry points, so that this package imports no network library itself."""
    for entry in metadata.entry_points(group="omega_env.loaders", name=kind):
        extra = "onnx" if kind == "onnx" else "train"
        return getattr(import_extra(entry.module, extra), entry.attr)
    raise MissingExtraError(f"no loader of {kind} agents is installed; reinstall omega-env")


def load_predictor(path: Path, name: object = None) -> Predictor:
    """From an ONNX file, a checkpoint or a run folder. Errors call it `name`, or its path."""
    is_onnx = path.suffix.lower() == ".onnx"
    stored = None if is_onnx else read_stored(path)
    if stored and not all(np.isfinite(weights).all() for weights in stored.weights.values()):
        raise InputError(f"{name or path} has NaN or infinity in its weights, so it cannot play")
    if stored and stored.blueprint.name == GRAPH and stored.blueprint.planes in COMPILED_PLANES:
        return GraphPredictor.from_stored(stored, name or path)  # which needs no torch
    predictor: Predictor = loader("onnx" if is_onnx else "checkpoint")(path)
    return predictor


@functools.cache
def _load_shipped(path: Path) -> Predictor:
    return load_predictor(path, path.parent.name)


class ShippedPredictor:
    """Picks among the package's own weights by the game that it is asked about."""

    home_game: Game | None = None

    def __init__(self, file_for: Callable[[Game], Path]) -> None:
        self._file_for = file_for
        self._picked: dict[Game, Predictor] = {}

    def _pick(self, game: Game) -> Predictor:
        if (picked := self._picked.get(game)) is None:
            picked = self._picked[game] = _load_shipped(self._file_for(game))
        return picked

    def check(self, game: Game) -> None:
        self._pick(game).check(game)

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        return self._pick(game).predict(game, planes, masks)

    def evaluate(self, game: Game, rows: Rows) -> tuple[Floats, Floats]:
        return network.evaluate(self._pick(game), game, rows)

    def search(
        self, game: Game, rows: Rows, streams: Streams, settings: gumbel.Settings
    ) -> gumbel.SearchResult:
        return network.search(self._pick(game), game, rows, streams, settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return ShippedPredictor, (self._file_for,)


def import_agent(name: str) -> BatchAgent:
    """`python:module:name`: an agent, a class of them with no arguments, or a function."""
    _, module, attribute = [*name.split(":", 2), "", ""][:3]
    if not module or not attribute:
        raise InputError(f"{name!r} should have the form python:module:name")
    search_working_folder()
    try:
        found = functools.reduce(getattr, attribute.split("."), importlib.import_module(module))
        made = found() if isinstance(found, type) else found
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load {name}: {in_one_line(error)}") from error
    return as_batch_agent(made)
