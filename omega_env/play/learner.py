"""Games in which the caller is a learner, whose opponents move between its steps."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from omega_env.agents.protocol import BatchAgent
from omega_env.arrays import Ints, Row, Rows
from omega_env.compiling.jit import kernel
from omega_env.core.game import Game
from omega_env.core.row import PLAYER, STATUS, TO_MOVE
from omega_env.errors import InputError
from omega_env.play.games import Games

_MOST_DEALS = 1000


class LearnerGames(Games, ABC):
    """Each game draws one of the opponents, who takes every seat but the learner's.

    Attributes:
        opponents: Plain agents, which may be swapped at any time. None is the learner itself.
        seats: The learner's player in each game.
        rivals: Each game's index into `opponents`.
    """

    def __init__(self, game: Game, count: int, opponents: Sequence[BatchAgent | None]) -> None:
        super().__init__(game, count)
        self.opponents = opponents
        self.seats = np.zeros(count, np.int64)
        self.rivals = np.zeros(count, np.int64)
        self._waiting = np.empty(count, np.int64)

    @abstractmethod
    def draw_sides(self, games: Ints) -> None:
        """Fill in `seats` and `rivals` for these games."""

    def deal(
        self, games: Ints, start: Row | None, opening: int, head_start: Ints | None = None
    ) -> None:
        """Start these games, and play each up to the learner's first step.

        After the opening, `games[i]` takes `head_start[i]` more random steps. A game that ends
        before the learner's turn is dealt again, without those.
        """
        for _ in range(_MOST_DEALS):
            if not len(games):
                return
            self.draw_sides(games)
            self.begin(games, start, opening)
            if head_start is not None:
                for step in range(head_start.max()):
                    is_due = (step < head_start) & (self.rows[games, STATUS] == TO_MOVE)
                    self.move_at_random(games[is_due])
            self.let_opponents_move()
            games, head_start = games[self.rows[games, STATUS] != TO_MOVE], None
        raise InputError("from this start, the game ends before the learner's seat gets a turn")

    def let_opponents_move(self) -> None:
        """Until every game is over or waits for the learner."""
        for rival, agent in enumerate(self.opponents):
            if agent is None:
                continue
            while count := _find_waiting(self.rows, self.seats, self.rivals, rival, self._waiting):
                self.move(agent, self._waiting[:count])


@kernel
def _find_waiting(rows: Rows, seats: Ints, rivals: Ints, rival: int, games: Ints) -> int:
    """List the games in which this opponent is to move, and count them."""
    count = 0
    for game in range(len(rows)):
        to_move = rows[game, STATUS] == TO_MOVE and rows[game, PLAYER] != seats[game]
        if to_move and rivals[game] == rival:
            games[count] = game
            count += 1
    return count
