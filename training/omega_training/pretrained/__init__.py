"""The trained agents that ship with the package: one for each game and number of players."""

import functools
from pathlib import Path

from omega_env.agents.network import Predictor
from omega_env.arrays import Floats, Mask, Planes
from omega_env.core.game import Game
from omega_env.errors import InputError
from omega_env.networks.experts import EXPERTS, expert_file
from omega_training.models.predictor import load_predictor


def pretrained_file(game: Game) -> Path:
    path = Path(__file__).with_name(f"{game.name}-{game.players}.safetensors")
    if not path.exists():
        raise InputError(
            f"there is no pretrained agent for {game.title} with {game.players} players"
        )
    return path


def is_shipped(name: str) -> bool:
    """Whether this names shipped weights. A run that was called `expert` keeps its name."""
    return name == "pretrained" or (name in EXPERTS and not Path(name).exists())


def weights_file(name: str, game: Game) -> Path:
    """The weights that `--init` or `omega export` means by a shipped agent's name or a path."""
    if not is_shipped(name):
        return Path(name)
    return expert_file(name, game) if name in EXPERTS else pretrained_file(game)


@functools.lru_cache(maxsize=32)
def _predictor(game: Game) -> Predictor:
    return load_predictor(pretrained_file(game))


class PretrainedPredictor:
    """Picks its weights by the game that it is asked about."""

    home_game: Game | None = None

    def check(self, game: Game) -> None:
        _predictor(game)

    def predict(self, game: Game, planes: Planes, masks: Mask) -> tuple[Floats, Floats]:
        return _predictor(game).predict(game, planes, masks)
