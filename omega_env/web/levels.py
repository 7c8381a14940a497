"""Opponents from a beginner's to our strongest, which are the rungs of a game's ladder."""

import functools
from typing import NamedTuple

from omega_env.core.game import Game
from omega_env.errors import InputError
from omega_env.ladder import ladder_for, ladders

#: For a game with no ladder at all. These play any game.
_SEARCHES = ("random", "mcts:10", "mcts:100", "mcts:1000", "mcts:10000")


class Level(NamedTuple):
    agent: str
    rating: int | None  # only on the ladder's own board


@functools.lru_cache(maxsize=32)
def levels_for(game: Game) -> tuple[Level, ...]:
    """From the weakest up. A board with no ladder borrows the rungs of the one nearest in size."""
    try:
        return tuple(Level(rung.agent, rung.rating) for rung in ladder_for(game).rungs)
    except InputError:
        kind = (game.versioned_name, game.players)
        alike = [one for one in ladders() if (one.game.versioned_name, one.game.players) == kind]
    nearest = min(alike, key=lambda ladder: abs(ladder.game.cells - game.cells), default=None)
    agents = [rung.agent for rung in nearest.rungs] if nearest else _SEARCHES
    return tuple(Level(agent, None) for agent in agents)


def first_opponent(game: Game) -> str:
    """For a newcomer: one level above random play."""
    return levels_for(game)[1].agent


def level_agents() -> list[str]:
    """Every agent that is a level of some game."""
    return [*_SEARCHES, *(rung.agent for ladder in ladders() for rung in ladder.rungs)]
