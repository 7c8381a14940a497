"""Many games in progress: how they begin, how agents move, and how a learner's opponents do."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from omega_env._utils.arrays import Ints, Row, Rows, Streams
from omega_env._utils.errors import InputError
from omega_env.agents.protocol import BatchAgent, choose_unchecked
from omega_env.agents.scripted import random_actions
from omega_env.batching.checks import OwnsArrays, checked_actions, refusal_in
from omega_env.batching.random_steps import begin_games
from omega_env.core import flow, interface
from omega_env.core.game import Game
from omega_env.core.rng import FOR_AGENTS, FOR_DICE, consecutive_streams
from omega_env.core.row import NOBODY, PLAYER, STATUS, TO_MOVE
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules

T = TypeVar("T")
_MOST_DEALS = 1000


class Games(OwnsArrays):
    """Each game has a row, dice and a random stream for its agents. `games` are their numbers."""

    def __init__(self, game: Game, count: int, seed: int | None = 0) -> None:
        self.game, self.count = game, count
        self.start = game.start()
        self.everyone = np.arange(count)
        self.rows = np.tile(self.start, (count, 1))
        self.seed(seed)

    def seed(self, seed: int | None) -> None:
        """Give game `i` the seed `seed + i`."""
        self.dice = consecutive_streams(seed, self.count, FOR_DICE)
        self.streams = consecutive_streams(seed, self.count, FOR_AGENTS)

    def in_play(self) -> Ints:
        return np.flatnonzero(self.rows[:, STATUS] == TO_MOVE)

    def begin(self, games: Ints, start: Row | None = None, opening: int = 0) -> None:
        """Start these games anew, with `opening` random steps that do not end them."""
        start = self.start if start is None else start
        begin_games(self.game, start, self.rows, self.dice, games, opening)

    def ask(
        self, question: Callable[[Game, Rows, Streams], T], games: Ints, drawn: Ints | None = None
    ) -> T:
        """The answer for these games. It advances their streams, or else those numbered `drawn`."""
        drawn = games if drawn is None else drawn
        streams = self.streams.take(drawn, axis=0)
        answer = question(self.game, self.rows.take(games, axis=0), streams)
        self.streams[drawn] = streams
        return answer

    def play(self, games: Ints, actions: Ints) -> None:
        """Play `actions[i]` in `games[i]`, and the rolls that follow. An illegal one forfeits."""
        flow.step_games(self.game.rules, self.rows, self.dice, games, actions)

    def move(self, agent: BatchAgent, games: Ints) -> None:
        """Let an opponent take one step in each of these games. An illegal one is an error."""
        answer = self.ask(functools.partial(choose_unchecked, agent), games)
        actions = checked_actions(answer, len(games))
        if not _play_if_legal(self.game.rules, self.rows, self.dice, games, actions):
            self.refuse_illegal(games, actions, "the opponent in ")

    def move_at_random(self, games: Ints) -> None:
        self.play(games, self.ask(random_actions, games))

    def refuse_illegal(self, games: Ints, actions: Ints, who: str = "") -> None:
        index = _first_illegal(self.game.rules, self.rows, games, actions)
        if index != NOBODY:
            game = games[index]
            raise refusal_in(self.game, self.rows[game], actions[index], f"{who}game {game}")


@kernel
def _first_illegal(rules: Rules, rows: Rows, games: Ints, actions: Ints) -> int:
    for index in range(len(games)):
        if not flow.allows(rules, rows[games[index]], actions[index]):
            return index
    return NOBODY


@kernel
def _play_if_legal(rules: Rules, rows: Rows, dice: Streams, games: Ints, actions: Ints) -> bool:
    """All of the actions or none, in one call, since a call costs more than a small batch does."""
    for index in range(len(games)):
        if not flow.allows(rules, rows[games[index]], actions[index]):
            return False
    for index in range(len(games)):
        interface.play(rules, rows[games[index]], actions[index])
        flow.roll_while_due(rules, rows[games[index]], dice[games[index]])
    return True


class LearnerGames(Games, ABC):
    """Each game draws one of the opponents, who takes every seat but the learner's.

    In each game, `seats` has the learner's player and `rivals` the index into `opponents`. Those
    may be swapped at any time, and None among them is the learner itself.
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


@kernel
def await_learner(rows: Rows, seats: Ints, games: Ints) -> bool:
    """False if one of these games is over, or was left in mid-turn by an opponent's error."""
    waiting = 0
    for game in games:
        waiting += rows[game, STATUS] == TO_MOVE and rows[game, PLAYER] == seats[game]
    return waiting == len(games)
