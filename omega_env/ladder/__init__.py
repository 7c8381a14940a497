"""One rating for any agent, from games against a fixed ladder of opponents."""

from omega_env.ladder.building import build_ladder
from omega_env.ladder.rating import Rating, rate
from omega_env.ladder.rungs import Ladder, Rung, ladder_for, ladders

__all__ = ["Ladder", "Rating", "Rung", "build_ladder", "ladder_for", "ladders", "rate"]
