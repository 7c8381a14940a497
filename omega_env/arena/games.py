"""Plays a batch of an arena's games, in step, so that each agent moves in many at once."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from omega_env.agents.scripted import RandomAgent
from omega_env.arena.asking import ask
from omega_env.arena.entrants import Entrant
from omega_env.arena.schedule import Schedule
from omega_env.arrays import Ints, Rows, Streams
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core import flow, interface
from omega_env.core.dice import next_face
from omega_env.core.game import Game
from omega_env.core.position import Position, trusted_position
from omega_env.core.rng import FOR_AGENTS, FOR_DICE
from omega_env.core.row import PLAYER, STATUS, TO_MOVE, TO_ROLL
from omega_env.records.game_record import GameRecord

_FOR_OPENING_MOVES = 101
_FOR_OPENING_DICE = 102


@dataclass(frozen=True, slots=True)
class Outcome:
    """All that the results need to know of one game."""

    index: int
    scores: list[int]  # by seat
    winner: int | None
    forfeiter: int | None
    reason: str | None  # for the forfeit
    fingerprint: int | None = None  # equal for games with the same moves and rolls


def outcome_of(record: GameRecord, final: Position) -> Outcome:
    """For a game of an arena, which has an index."""
    forfeiter = None if record.forfeit is None else final.player
    # Unlike that of text, the hash of whole numbers is the same in every process.
    fingerprint = hash((record.moves, record.rolls))
    index = record.index or 0
    return Outcome(index, final.scores(), final.winner, forfeiter, record.forfeit, fingerprint)


class Played(NamedTuple):
    outcome: Outcome
    line: str  # for the record, if one is kept


@dataclass(frozen=True)
class Assignment:
    schedule: Schedule
    indices: list[int]
    entrants: Mapping[int, Entrant]  # those who play in these games, by number


def play_for_outcomes(assignment: Assignment) -> list[Played]:
    return [Played(outcome_of(*game), "") for game in play_assignment(assignment)]


def play_for_record(assignment: Assignment) -> list[Played]:
    return [
        Played(outcome_of(record, final), record.to_line())
        for record, final in play_assignment(assignment)
    ]


def play_assignment(assignment: Assignment) -> list[tuple[GameRecord, Position]]:
    """Each game with its last position."""
    schedule, game = assignment.schedule, assignment.schedule.game
    indices = np.array(assignment.indices)
    seatings = np.array([schedule.seating(index) for index in assignment.indices])

    batch = _Games(game, len(indices))
    deals = indices // game.players
    openings = batch.open(
        schedule.opening,
        schedule.streams(deals, _FOR_OPENING_MOVES),
        schedule.streams(deals, _FOR_OPENING_DICE),
    )
    seats = (indices[:, None] * game.players + np.arange(game.players)).ravel()
    streams = schedule.streams(seats, FOR_AGENTS).reshape(len(indices), game.players, 1)
    reasons = batch.finish(
        assignment.entrants, seatings, streams, schedule.streams(indices, FOR_DICE)
    )

    moves, rolls = batch.moves.by_game(), batch.rolls.by_game()
    names = [tuple(schedule.agents[agent] for agent in seating) for seating in seatings.tolist()]
    records = (
        GameRecord(game, names[at], moves[at], rolls[at], reasons.get(at), openings[at], index)
        for at, index in enumerate(assignment.indices)
    )
    return list(zip(records, (trusted_position(game, row) for row in batch.rows), strict=True))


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


class _Games:
    """Unlike `flow.step_games`, this keeps every roll, which a record needs."""

    def __init__(self, game: Game, count: int) -> None:
        self.game = game
        self.rows = np.tile(game.start(), (count, 1))
        self.moves = _Log(count)
        self.rolls = _Log(count)

    def open(self, length: int, streams: Streams, dice: Streams) -> list[int]:
        """Play up to `length` random moves in each game, and return how many."""
        game, lot = self.game, RandomAgent(0)
        played = np.zeros(len(self.rows), np.int64)
        self._roll(dice)
        for _ in range(length):
            masks = flow.masks_of(game.rules, self.rows, game.actions)
            # A choice such as the pie rule's swap is the agent's own, so it ends the opening.
            games = np.flatnonzero(masks.any(axis=1) & ~masks[:, game.cells :].any(axis=1))
            drawn = streams[games]
            self._play(games, lot.choose(game, self.rows[games], drawn), dice)
            streams[games] = drawn
            played[games] += 1
        lengths: list[int] = played.tolist()
        return lengths

    def finish(
        self, entrants: Mapping[int, Entrant], seatings: Ints, streams: Streams, dice: Streams
    ) -> dict[int, str]:
        """Let the agents play every game out, and return the reasons for forfeits by game."""
        reasons = {}
        while (self.rows[:, STATUS] == TO_MOVE).any():
            for number, entrant in entrants.items():
                live = np.flatnonzero(self.rows[:, STATUS] == TO_MOVE)
                games = live[seatings[live, self.rows[live, PLAYER]] == number]
                if not len(games):
                    continue
                movers = self.rows[games, PLAYER]
                drawn = streams[games, movers]
                actions, faults = ask(entrant.agent, self.game, self.rows[games], drawn)
                streams[games, movers] = drawn
                if faults:
                    for failed, reason in faults.items():
                        flow.forfeit(self.game, self.rows[games[failed]])
                        reasons[int(games[failed])] = reason
                    games, actions = np.delete([games, actions], list(faults), axis=1).copy()
                self._play(games, actions, dice)
        return reasons

    def _play(self, games: Ints, actions: Ints, dice: Streams) -> None:
        _play_moves(self.game.rules, self.rows, games, actions)
        self.moves.note(games, actions)
        self._roll(dice)

    def _roll(self, dice: Streams) -> None:
        while len(games := np.flatnonzero(self.rows[:, STATUS] == TO_ROLL)):
            faces = np.empty(len(games), np.int64)
            _roll_dice(self.game.rules, self.rows, games, dice, faces)
            self.rolls.note(games, faces)
