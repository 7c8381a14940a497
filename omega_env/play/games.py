"""Many games in progress: how they begin, how an agent is asked, and how a move is made."""

import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from omega_env.agents.protocol import BatchAgent, choose_unchecked
from omega_env.agents.scripted import random_actions
from omega_env.arrays import Ints, Row, Rows, Streams
from omega_env.batching.checks import OwnsArrays, checked_actions, refusal_in
from omega_env.batching.random_steps import begin_games
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core import flow, interface
from omega_env.core.game import Game
from omega_env.core.rng import FOR_AGENTS, FOR_DICE, consecutive_streams
from omega_env.core.row import NOBODY, STATUS, TO_MOVE

T = TypeVar("T")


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
        """The games in which someone is to move."""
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
