"""Omega as a PettingZoo environment. `docs/omega.md` gives its spaces, rewards and options."""

from typing import Any

from omega_env.envs.aec import BoardGameEnv

__all__ = ["env", "raw_env"]


def env(**options: Any) -> BoardGameEnv:
    """An illegal action forfeits the game."""
    return BoardGameEnv("omega", **options)


def raw_env(*, illegal: str = "raise", **options: Any) -> BoardGameEnv:
    """An illegal action raises an error and changes nothing."""
    return env(illegal=illegal, **options)
