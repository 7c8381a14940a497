"""The games in progress on one board, in which the learner has every seat or only one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from omega_env.agents.protocol import BatchAgent, unchecked_choose
from omega_env.agents.scripted import RandomAgent
from omega_env.arrays import Array, Flags, Floats, Ints, Rows
from omega_env.batching.checks import checked_actions, refusal_in
from omega_env.batching.paying import Payer
from omega_env.batching.random_steps import begin_games, checked_opening
from omega_env.core import flow
from omega_env.core.game import Game
from omega_env.core.row import FINISHED, NOBODY, PLAYER, STATUS, TO_MOVE, WINNER
from omega_env.errors import InputError
from omega_training.algorithms.selfplay.luck import after_each_face

_MOST_DEALS = 1000


class Outcome(NamedTuple):
    """Of one step in each game. A game that has ended has already started again."""

    rewards: Floats  # (games, players)
    ended: Flags
    winners: Ints  # or NOBODY


class Table:
    """Each game draws one of `opponents` for all seats but one. None stands for the learner."""

    def __init__(
        self,
        game: Game,
        games: int,
        payer: Payer,
        opponents: Sequence[BatchAgent | None],
        opening: int = 0,
    ) -> None:
        self.game = game
        self._payer, self._opening = payer, checked_opening(game, opening)
        self._opponents = opponents
        self._everyone = np.arange(games)
        self._start = game.start()
        self.rows = np.tile(self._start, (games, 1))
        self.seats = np.full(games, NOBODY)  # the learner's, against an opponent
        self.rivals = np.full(games, NOBODY)  # an index into `opponents`, once a game has begun
        #: Whether the learner won, in each game against an opponent since `prepare`.
        self.wins: list[bool] = []

    def prepare(self, rng: np.random.Generator, shares: Array) -> None:
        """Give the next steps their luck, and each opponent its share of the games to come."""
        self._rng, self._bounds, self.wins = rng, np.cumsum(shares), []
        self._dice, self._streams = rng.integers(
            2**64, size=(2, len(self.rows), 1), dtype=np.uint64
        )
        unbegun = np.flatnonzero(self.rivals == NOBODY)
        self._paid = np.zeros((len(self.rows), self.game.players))
        # Games at one stage would make each batch teach that stage alone.
        self._begin(unbegun, rng.integers(self.game.cells, size=len(unbegun)))
        self._paid = self._payer.worth(self.rows)

    def foresee(self, actions: Ints) -> tuple[Ints, Rows]:
        """`after_each_face`, for the games in which no opponent moves after the roll."""
        games = np.flatnonzero(self.seats == NOBODY)
        return after_each_face(self.game, self.rows, actions, games, self._dice)

    def step(self, actions: Ints) -> Outcome:
        flow.step_games(self.game.rules, self.rows, self._dice, self._everyone, actions)
        self._let_opponents_move()
        ended, winners = self.rows[:, STATUS] >= FINISHED, self.rows[:, WINNER].astype(np.int64)
        outcome = Outcome(self._payer.pay(self.rows, self._paid), ended, winners)
        games = np.flatnonzero(ended)
        self.wins += (winners == self.seats)[ended & (self.seats != NOBODY)].tolist()
        self._begin(games)
        self._paid[games] = self._payer.worth(self.rows[games])
        return outcome

    def _begin(self, games: Ints, random_steps: Ints | None = None) -> None:
        is_learner = np.array([opponent is None for opponent in self._opponents])
        for _ in range(_MOST_DEALS):
            if not len(games):
                return
            draws = self._rng.random(len(games)) * self._bounds[-1]
            self.rivals[games] = rivals = self._bounds.searchsorted(draws, side="right")
            seats = self._rng.integers(self.game.players, size=len(games))
            self.seats[games] = np.where(is_learner[rivals], NOBODY, seats)
            begin_games(self.game, self._start, self.rows, self._dice, games, self._opening)
            if random_steps is not None:
                for step in range(random_steps.max()):
                    self._move(
                        RandomAgent(0), games[(step < random_steps) & self._to_move()[games]]
                    )
            self._let_opponents_move()
            games, random_steps = games[~self._to_move()[games]], None
        raise InputError(f"games of {self.game!r} end before the learner's seat gets a turn")

    def _to_move(self) -> Flags:
        is_live: Flags = self.rows[:, STATUS] == TO_MOVE
        return is_live

    def _let_opponents_move(self) -> None:
        for rival, agent in enumerate(self._opponents):
            while agent is not None:
                is_due = (self.rivals == rival) & (self.rows[:, PLAYER] != self.seats)
                games = np.flatnonzero(is_due & self._to_move())
                if not len(games):
                    break
                self._move(agent, games)

    def _move(self, agent: BatchAgent, games: Ints) -> None:
        rows, streams = self.rows[games], self._streams[games]
        actions = checked_actions(unchecked_choose(agent)(self.game, rows, streams), len(games))
        self.refuse_illegal(rows, actions, "an opponent")
        self._streams[games] = streams
        flow.step_games(self.game.rules, self.rows, self._dice, games, actions)

    def refuse_illegal(self, rows: Rows, actions: Ints, who: str) -> None:
        if (index := flow.first_illegal(self.game.rules, rows, actions)) != NOBODY:
            raise refusal_in(self.game, rows[index], actions[index], who)

    def state(self) -> dict[str, Array]:
        """The live arrays that the games' future depends on, for a checkpoint to save or fill."""
        return {"rows": self.rows, "seats": self.seats, "rivals": self.rivals}

    def check(self) -> None:
        """Raise ValueError unless what a checkpoint has filled in is safe to play on."""
        begun = self.rivals != NOBODY
        is_whole = flow.first_invalid(self.game.rules, self.rows) == NOBODY
        if (
            not is_whole
            or not self._to_move()[begun].all()
            or self.seats.max() >= self.game.players
        ):
            raise ValueError("its games in progress are not positions of their board")
