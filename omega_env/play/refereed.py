"""Games with an agent in every seat, in which a failure forfeits and every step is written down."""

import functools
import itertools
from collections.abc import Mapping

import numpy as np

from omega_env.agents.protocol import BatchAgent
from omega_env.arrays import Ints, Rows, Streams
from omega_env.batching.random_steps import opening_actions
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core import flow, interface
from omega_env.core.dice import next_face
from omega_env.core.game import Game
from omega_env.core.row import NOBODY, PLAYER, STATUS, TO_ROLL
from omega_env.play.asking import Faults, ask
from omega_env.play.games import Games


class RefereedGames(Games):
    """Set `rows`, `dice` and `streams` before playing, where the defaults will not do.

    Attributes:
        moves: Those of each game, with the opening's.
        rolls: Those of each game.
        forfeits: By game, why its mover forfeited.
    """

    def __init__(self, game: Game, count: int) -> None:
        super().__init__(game, count)
        self.moves, self.rolls = _Log(count), _Log(count)
        self.forfeits: Faults = {}

    def open(self, length: int) -> Ints:
        """Play up to `length` random moves in each game, and return how many."""
        played = np.zeros(self.count, np.int64)
        self._roll()
        for _ in range(length):
            actions = self.ask(opening_actions, self.everyone)
            games = np.flatnonzero(actions != NOBODY)
            self.play(games, actions[games])
            played[games] += 1
        return played

    def finish(self, agents: Mapping[int, BatchAgent], seatings: Ints, streams: Streams) -> None:
        """Play every game out, with each agent moving in all of its games at once.

        Args:
            agents: By number.
            seatings: (games, players), the number of the agent in each seat.
            streams: (games, players, 1), so that no agent's draws change another's.
        """
        self.streams = streams.reshape(-1, 1)
        while len(self.in_play()):
            for number, agent in agents.items():
                live = self.in_play()
                games = live[seatings[live, self.rows[live, PLAYER]] == number]
                if len(games):
                    self.move(agent, games)

    def move(self, agent: BatchAgent, games: Ints) -> None:
        """Let an agent take one step in each of these games, or forfeit those where it fails."""
        actions, faults = self.hear(agent, games)
        if faults:
            for index, reason in faults.items():
                flow.forfeit(self.game, self.rows[games[index]])
                self.forfeits[int(games[index])] = reason
            games, actions = np.delete([games, actions], list(faults), axis=1).copy()
        self.play(games, actions)

    def hear(self, agent: BatchAgent, games: Ints) -> tuple[Ints, Faults]:
        """The agent's actions, and why some of them forfeit."""
        seats = games * self.game.players + self.rows[games, PLAYER]
        return self.ask(functools.partial(ask, agent), games, seats)

    def play(self, games: Ints, actions: Ints) -> None:
        """Play legal actions, and then one roll at a time, so that each can be written down."""
        _play_moves(self.game.rules, self.rows, games, actions)
        self.moves.note(games, actions)
        self._roll()

    def _roll(self) -> None:
        while self.game.faces and len(games := np.flatnonzero(self.rows[:, STATUS] == TO_ROLL)):
            faces = np.empty(len(games), np.int64)
            _roll_dice(self.game.rules, self.rows, games, self.dice, faces)
            self.rolls.note(games, faces)


class _Log:
    """Numbers noted step by step for some of the games, and read back game by game."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._games = [np.empty(0, np.int64)]
        self._values = [np.empty(0, np.int64)]

    def note(self, games: Ints, values: Ints) -> None:
        self._games.append(games)
        self._values.append(values)

    def by_game(self) -> list[tuple[int, ...]]:
        games = np.concatenate(self._games)
        values = np.concatenate(self._values)[np.argsort(games, kind="stable")].tolist()
        ends = np.bincount(games, minlength=self._count).cumsum().tolist()
        return [tuple(values[start:end]) for start, end in itertools.pairwise([0, *ends])]


@kernel
def _play_moves(rules: Rules, rows: Rows, games: Ints, actions: Ints) -> None:
    for index in range(len(games)):
        interface.play(rules, rows[games[index]], actions[index])


@kernel
def _roll_dice(rules: Rules, rows: Rows, games: Ints, dice: Streams, faces: Ints) -> None:
    for index in range(len(games)):
        faces[index] = next_face(dice[games[index]], rules.faces)
        interface.apply_roll(rules, rows[games[index]], faces[index])
