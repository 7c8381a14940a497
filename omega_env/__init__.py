"""Fast, exact reinforcement-learning environments for the board games Omega and Oomw."""

from typing import Any

from omega_env import omega_v0, oomw_v0
from omega_env.agents import Agent, Analysis, make_agent
from omega_env.batching.batch import Batch, BatchStep
from omega_env.batching.paying import register_reward
from omega_env.batching.planes import register_planes
from omega_env.batching.positions import Positions
from omega_env.core.dice import Dice
from omega_env.core.game import Game, Plane
from omega_env.core.position import Position
from omega_env.envs.options import game_for
from omega_env.envs.registration import register_environments
from omega_env.errors import IllegalActionError, InputError, MissingExtraError
from omega_env.games import make_game
from omega_env.old_paths import MOVED, keep_old_paths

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
    "register_planes",
    "register_reward",
]
__version__ = "0.1.0"


def make_batch(
    game: str | Game,
    games: int,
    *,
    features: bool = False,
    planes: str | None = None,
    flat: bool = False,
    reward: str = "win",
    shaped: bool = False,
    threads: int | None = None,
    **game_options: Any,
) -> Batch:
    """Many games stepped at once. Every seat is the caller's, and games restart by themselves."""
    return Batch(
        game_for(game, game_options),
        games,
        features=features,
        planes=planes,
        flat=flat,
        reward=reward,
        shaped=shaped,
        threads=threads,
    )


keep_old_paths("omega_env", MOVED)
register_environments()
