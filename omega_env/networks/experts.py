"""The trained agents of the base install: a `graph` network for each game and number of players."""

from pathlib import Path

from omega_env._utils.errors import InputError
from omega_env.core.game import Game

#: The folder that each name stands for. A versioned name never changes its weights.
EXPERTS = {"expert": "expert-v3"} | {name: name for name in ("expert-v1", "expert-v2", "expert-v3")}


def shipped_file(folder: Path, name: str, game: Game) -> Path:
    """The checkpoint in `folder` that the agent called `name` plays this game with."""
    path = folder / f"{game.name}-{game.players}.safetensors"
    if not path.exists():
        raise InputError(f"there is no {name} for {game.title} with {game.players} players")
    return path


def expert_file(name: str, game: Game) -> Path:
    return shipped_file(Path(__file__).with_name(EXPERTS[name]), name, game)
