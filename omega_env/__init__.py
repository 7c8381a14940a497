"""Fast, exact reinforcement-learning environments for the board games Omega and Oomw."""

import importlib
from types import ModuleType
from typing import Any

from omega_env import omega_v0, oomw_v0
from omega_env._utils.errors import IllegalActionError, InputError, MissingExtraError
from omega_env.agents import Agent, Analysis, make_agent, policy_agent
from omega_env.batching.batch import Batch, BatchStep
from omega_env.batching.planes import register_planes
from omega_env.batching.positions import Positions
from omega_env.batching.rewards import register_reward
from omega_env.core.dice import Dice
from omega_env.core.game import Game, Plane
from omega_env.core.position import Position
from omega_env.envs.options import game_for
from omega_env.envs.registration import register_environments
from omega_env.games import make_game, register_game
from omega_env.networks import planes as _graph_planes  # noqa: F401 - it registers them

__all__ = [
    "Agent",
    "Analysis",
    "Batch",
    "BatchStep",
    "Dice",
    "Game",
    "IllegalActionError",
    "InputError",
    "MissingExtraError",
    "Plane",
    "Position",
    "Positions",
    "make_agent",
    "make_batch",
    "make_game",
    "omega_v0",
    "oomw_v0",
    "policy_agent",
    "register_game",
    "register_planes",
    "register_reward",
]
__version__ = "0.3.0"


def make_batch(
    game: str | Game,
    games: int,
    *,
    features: bool = False,
    planes: str | None = None,
    flat: bool = False,
    reward: str = "win",
    shaped: bool = False,
    opening: int = 0,
    autoreset: bool = True,
    chance_nodes: bool = False,
    threads: int | None = None,
    **game_options: Any,
) -> Batch:
    """Many games stepped at once. Every seat is the caller's.

    The options not listed here are those of the environments, and then the game's own.

    Args:
        autoreset: Whether a game restarts as it ends. If not, it waits for `Batch.restart`.
        chance_nodes: Whether each roll is a step of its own, whose outcome the caller chooses.
        threads: The most threads to use; by default one for each usable core.
    """
    return Batch(
        game_for(game, game_options),
        games,
        features=features,
        planes=planes,
        flat=flat,
        reward=reward,
        shaped=shaped,
        opening=opening,
        autoreset=autoreset,
        chance_nodes=chance_nodes,
        threads=threads,
    )


def __getattr__(name: str) -> ModuleType:
    """`omega_env.testing` needs no import of its own, and costs nothing until it is used."""
    if name != "testing":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.testing")


register_environments()
