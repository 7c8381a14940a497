"""The games in progress on one board, in which the learner has every seat or only one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from omega_env.agents.protocol import BatchAgent
from omega_env.arrays import Array, Flags, Floats, Ints, Rows
from omega_env.batching.paying import Payer
from omega_env.batching.random_steps import checked_opening
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.row import FINISHED, NOBODY, STATUS, TO_MOVE, WINNER
from omega_env.play.learner import LearnerGames
from omega_training.algorithms.selfplay.luck import after_each_face


class Outcome(NamedTuple):
    """Of one step in each game. A game that has ended has already started again."""

    rewards: Floats  # (games, players)
    ended: Flags
    winners: Ints  # or NOBODY


class Table(LearnerGames):
    """Where the learner has every seat, its seat is NOBODY; so is the rival of an unbegun game."""

    def __init__(
        self,
        game: Game,
        games: int,
        payer: Payer,
        opponents: Sequence[BatchAgent | None],
        opening: int = 0,
    ) -> None:
        super().__init__(game, games, opponents)
        self._payer, self._opening = payer, checked_opening(game, opening)
        self.seats[:] = self.rivals[:] = NOBODY
        #: Whether the learner won, in each game against an opponent since `prepare`.
        self.wins: list[bool] = []

    def prepare(self, rng: np.random.Generator, shares: Array) -> None:
        """Give the next steps their luck, and each opponent its share of the games to come."""
        self._rng, self._bounds, self.wins = rng, np.cumsum(shares), []
        self.dice, self.streams = rng.integers(2**64, size=(2, len(self.rows), 1), dtype=np.uint64)
        unbegun = np.flatnonzero(self.rivals == NOBODY)
        # Games at one stage would make each batch teach that stage alone.
        self.deal(unbegun, None, self._opening, rng.integers(self.game.cells, size=len(unbegun)))
        self._paid = self._payer.worth(self.rows)

    def foresee(self, actions: Ints) -> tuple[Ints, Rows]:
        """`after_each_face`, for the games in which no opponent moves after the roll."""
        games = np.flatnonzero(self.seats == NOBODY)
        return after_each_face(self.game, self.rows, actions, games, self.dice)

    def step(self, actions: Ints) -> Outcome:
        self.play(self.everyone, actions)
        self.let_opponents_move()
        ended, winners = self.rows[:, STATUS] >= FINISHED, self.rows[:, WINNER].astype(np.int64)
        outcome = Outcome(self._payer.pay(self.rows, self._paid), ended, winners)
        games = np.flatnonzero(ended)
        self.wins += (winners == self.seats)[ended & (self.seats != NOBODY)].tolist()
        self.deal(games, None, self._opening)
        self._paid[games] = self._payer.worth(self.rows[games])
        return outcome

    def draw_sides(self, games: Ints) -> None:
        is_learner = np.array([opponent is None for opponent in self.opponents])
        draws = self._rng.random(len(games)) * self._bounds[-1]
        self.rivals[games] = rivals = self._bounds.searchsorted(draws, side="right")
        seats = self._rng.integers(self.game.players, size=len(games))
        self.seats[games] = np.where(is_learner[rivals], NOBODY, seats)

    def state(self) -> dict[str, Array]:
        """The live arrays that the games' future depends on, for a checkpoint to save or fill."""
        return {"rows": self.rows, "seats": self.seats, "rivals": self.rivals}

    def check(self) -> None:
        """Raise ValueError unless what a checkpoint has filled in is safe to play on."""
        begun = self.rivals != NOBODY
        is_whole = flow.first_invalid(self.game.rules, self.rows) == NOBODY
        if (
            not is_whole
            or np.any(self.rows[begun, STATUS] != TO_MOVE)
            or self.seats.max() >= self.game.players
        ):
            raise ValueError("its games in progress are not positions of their board")
