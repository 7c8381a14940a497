"""Oomw: "Out of My Way", said "oomoo"."""

from omega_env.games.oomw.game import Oomw

GAME = Oomw

__all__ = ["GAME", "Oomw"]
