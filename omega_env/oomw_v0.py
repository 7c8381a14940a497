"""Oomw as a PettingZoo environment. `docs/oomw.md` gives its spaces, rewards and options."""

from typing import Any

from omega_env.core.game import Game
from omega_env.envs.aec import BoardGameEnv
from omega_env.envs.options import named_game

__all__ = ["env", "raw_env"]


def env(*, game: Game | None = None, **options: Any) -> BoardGameEnv:
    """The environment, with the options of `BoardGameEnv`. An illegal action forfeits."""
    return BoardGameEnv(named_game("oomw_v0", game), **options)


def raw_env(*, illegal: str = "raise", **options: Any) -> BoardGameEnv:
    """Like `env`, but an illegal action raises `IllegalActionError` and changes nothing."""
    return env(illegal=illegal, **options)
