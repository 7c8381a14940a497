"""The trained agents that ship with the package: one for each game and number of players."""

import os
from pathlib import Path

from omega_env.agents.names import ShippedPredictor, loader
from omega_env.core.game import Game
from omega_env.networks.experts import EXPERTS, expert_file, shipped_file


def pretrained_file(game: Game) -> Path:
    return shipped_file(Path(__file__).parent, "pretrained agent", game)


def is_shipped(name: str) -> bool:
    """Whether this names shipped weights. A folder that is called `expert` is `./expert`."""
    return name == "pretrained" or name in EXPERTS


def weights_file(name: str, game: Game) -> Path:
    """The weights that `--init` or `omega export` means by a shipped agent's name or a path."""
    if not is_shipped(name):
        return Path(os.path.expanduser(name))
    return expert_file(name, game) if name in EXPERTS else pretrained_file(game)


class PretrainedPredictor(ShippedPredictor):
    def __init__(self) -> None:
        loader("checkpoint")  # so that a lack of torch is found as the agent is made
        super().__init__(pretrained_file)
