"""Omega, by Néstor Romeral Andrés."""

from omega_env.games.omega.game import Omega

GAME = Omega

__all__ = ["GAME", "Omega"]
