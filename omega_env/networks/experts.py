"""The trained agents of the base install: a `graph` network for each game and number of players."""

import functools
from pathlib import Path

from omega_env.arrays import Floats, Rows, Streams
from omega_env.core.game import Game
from omega_env.errors import InputError
from omega_env.networks.planes import GRAPH
from omega_env.networks.predictor import GraphPredictor
from omega_env.networks.stored import read_stored
from omega_env.search import gumbel

#: The folder that each name stands for. A versioned name never changes its weights.
EXPERTS = {"expert": "expert-v2", "expert-v1": "expert-v1", "expert-v2": "expert-v2"}


def expert_file(name: str, game: Game) -> Path:
    """The checkpoint that one of `EXPERTS` plays this game with."""
    path = Path(__file__).with_name(EXPERTS[name]) / f"{game.name}-{game.players}.safetensors"
    if not path.exists():
        raise InputError(f"there is no {name} for {game.title} with {game.players} players")
    return path


@functools.cache
def _load(path: Path) -> GraphPredictor:
    return GraphPredictor.from_stored(read_stored(path), path.parent.name)


@functools.lru_cache(maxsize=64)
def _predictor(name: str, game: Game) -> GraphPredictor:
    return _load(expert_file(name, game))


class ExpertPredictor:
    """Picks its weights by the game that it is asked about."""

    home_game: Game | None = None
    planes = GRAPH

    def __init__(self, name: str) -> None:
        self._name = name

    def check(self, game: Game) -> None:
        _predictor(self._name, game).check(game)

    def evaluate(self, game: Game, rows: Rows) -> tuple[Floats, Floats]:
        return _predictor(self._name, game).evaluate(game, rows)

    def search(
        self, game: Game, rows: Rows, streams: Streams, settings: gumbel.Settings
    ) -> gumbel.SearchResult:
        return _predictor(self._name, game).search(game, rows, streams, settings)
