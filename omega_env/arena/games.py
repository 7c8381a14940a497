"""Plays a batch of an arena's games, in step, so that each agent moves in many at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from omega_env.arena.entrants import Entrant
from omega_env.arena.schedule import Schedule
from omega_env.core.position import Position, trusted_position
from omega_env.core.rng import FOR_AGENTS, FOR_DICE
from omega_env.play.refereed import RefereedGames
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

    batch = RefereedGames(game, len(indices))
    deals = indices // game.players  # the rotations of a deal share its opening
    batch.streams = schedule.streams(deals, _FOR_OPENING_MOVES)
    batch.dice = schedule.streams(deals, _FOR_OPENING_DICE)
    openings = batch.open(schedule.opening).tolist()

    seats = (indices[:, None] * game.players + np.arange(game.players)).ravel()
    streams = schedule.streams(seats, FOR_AGENTS).reshape(len(indices), game.players, 1)
    batch.dice = schedule.streams(indices, FOR_DICE)
    agents = {number: entrant.agent for number, entrant in assignment.entrants.items()}
    batch.finish(agents, seatings, streams)

    moves, rolls, reasons = batch.moves.by_game(), batch.rolls.by_game(), batch.forfeits
    names = [tuple(schedule.agents[agent] for agent in seating) for seating in seatings.tolist()]
    records = (
        GameRecord(game, names[at], moves[at], rolls[at], reasons.get(at), openings[at], index)
        for at, index in enumerate(assignment.indices)
    )
    return list(zip(records, (trusted_position(game, row) for row in batch.rows), strict=True))
