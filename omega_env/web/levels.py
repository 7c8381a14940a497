"""Opponents from a beginner's to our strongest, which are the rungs of a game's ladder."""

from collections.abc import Sequence
from typing import NamedTuple

from omega_env.core.game import Game
from omega_env.ladder import Ladder, Rung, ladders

#: For a game with no ladder at all. These play any game.
SEARCHES = ("random", "mcts:10", "mcts:100", "mcts:1000", "mcts:10000")


class Level(NamedTuple):
    agent: str
    rating: int | None  # only on the ladder's own board


def levels_for(game: Game, own: Sequence[Ladder] = ()) -> list[Level]:
    """From the weakest up. A board with no ladder borrows the rungs of the one nearest in size."""
    kind = (game.versioned_name, game.players)
    alike = [
        one for one in (*own, *ladders()) if (one.game.versioned_name, one.game.players) == kind
    ]
    if not alike:
        return [Level(agent, None) for agent in SEARCHES]
    ladder = min(alike, key=lambda one: (one.game != game, abs(one.game.cells - game.cells)))
    return [
        Level(rung_name(ladder, rung), rung.rating if ladder.game == game else None)
        for rung in ladder.rungs
    ]


def rung_name(ladder: Ladder, rung: Rung) -> str:
    """A rung in a file goes by its place, so that no saved record tells of the user's folders."""
    return f"{ladder.name} level {ladder.rungs.index(rung) + 1}" if rung.weights else rung.agent
