"""Plays a schedule's games in batches, here or in workers, so that agents move in many at once."""

import contextlib
import itertools
import os
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from omega_env.agents.network import NetworkAgent
from omega_env.agents.policy import UserAgent
from omega_env.agents.protocol import BatchAgent
from omega_env.arena.entrants import Entrant
from omega_env.arena.referee import RefereedGames
from omega_env.arena.schedule import MAX_GAMES, Schedule
from omega_env.core.game import Game
from omega_env.core.position import Position, trusted_position
from omega_env.core.rng import FOR_AGENTS, FOR_DICE
from omega_env.records.game_record import GameRecord
from omega_env.workers.pool import LazyPool

T = TypeVar("T")

_LARGEST_BATCH = 512
_SEARCH_PER_BATCH = 10**8  # simulations × cells²: a second or two of work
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


def play_games(assignment: Assignment, for_record: bool = False) -> list[Played]:
    return [
        Played(outcome_of(record, final), record.to_line() if for_record else "")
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


def assign(
    schedule: Schedule,
    entrants: Sequence[Entrant],
    done: Container[int] = (),
    most: int = MAX_GAMES,
) -> Iterator[Assignment]:
    """Batches of at `most` so many of the games still to play, taking the tables in turn."""

    def at_table(table: int) -> Iterator[Assignment]:
        seated = {agent: entrants[agent] for agent in schedule.tables[table]}
        agents = [entrant.agent.with_temperature(0) for entrant in seated.values()]
        # A network's search is several times slower on few games, so its batch comes first.
        guided = [one for one in agents if isinstance(one, NetworkAgent) and one.simulations]
        size = min(_batch_size(agent, schedule.game) for agent in guided or agents)
        missing = (index for index in schedule.indices_at(table) if index not in done)
        while indices := list(itertools.islice(missing, min(size, most))):
            yield Assignment(schedule, indices, seated)

    turns = itertools.zip_longest(*map(at_table, range(len(schedule.tables))))
    return (assignment for turn in turns for assignment in turn if assignment)


def _batch_size(agent: BatchAgent, game: Game) -> int:
    """Large enough to be quick, small enough that a kill wastes little.

    It ignores the workers and the clock, because a network's rounding can vary with its batch.
    """
    simulations: int = getattr(agent, "simulations", 0)
    if isinstance(agent, NetworkAgent):
        return 32 if simulations else 128
    if isinstance(agent, UserAgent):
        return 128 if agent.is_batched else 16
    return max(1, min(_LARGEST_BATCH, _SEARCH_PER_BATCH // (max(simulations, 1) * game.cells**2)))


@contextlib.contextmanager
def playing(
    play: Callable[[Assignment], T],
    assignments: Iterator[Assignment],
    pool: LazyPool,
    *,
    in_order: bool = False,
) -> Iterator[Iterator[T]]:
    """What `play` makes of each assignment, as it finishes or else `in_order`.

    Leaving abandons the rest, and returns to the working folder if an agent has left it.
    """
    results = (pool.map_in_order if in_order else pool.map_unordered)(play, assignments)
    with contextlib.chdir(os.curdir), contextlib.closing(results):
        yield results
