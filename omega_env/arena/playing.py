"""An arena's schedule, and its games played in batches, so that agents move in many at once.

A table is a set of agents. In each round every table gets one opening, which it plays once
for each rotation of its seats. Games are numbered round by round, so asking for more games
leaves the earlier ones as they were.
"""

import contextlib
import functools
import itertools
import math
import os
from array import array
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from omega_env._utils.arrays import Ints, Streams
from omega_env._utils.errors import InputError, whole_number
from omega_env.agents.network import NetworkAgent
from omega_env.agents.protocol import BatchAgent, UserAgent
from omega_env.arena.entrants import Entrant
from omega_env.arena.referee import RefereedGames
from omega_env.core.game import Game
from omega_env.core.position import Position, trusted_position
from omega_env.core.rng import FOR_AGENTS, FOR_DICE, make_streams
from omega_env.records.game_record import GameRecord, stored_game
from omega_env.workers.pool import LazyPool

MAX_GAMES = 10_000_000
MAX_TABLES = 20_000

_LARGEST_BATCH = 512
_SEARCH_PER_BATCH = 10**8  # simulations × cells²: a second or two of work
_FOR_OPENING_MOVES = 101
_FOR_OPENING_DICE = 102

T = TypeVar("T")
Seating = tuple[int, ...]  # an agent's number for each seat


@dataclass(frozen=True)
class Schedule:
    game: Game
    agents: tuple[str, ...]
    games: int  # for each table
    seed: int
    opening: int  # random moves at the start of each game
    gauntlet: bool
    tournament: bool
    paired: bool = False  # whether intervals count a pair of games from one opening as one

    @functools.cached_property
    def tables(self) -> list[Seating]:
        agents, players = range(len(self.agents)), self.game.players
        if self.gauntlet:
            return [(0, *[other] * (players - 1)) for other in agents[1:]]
        if len(agents) >= players:
            return list(itertools.combinations(agents, players))
        pairs = itertools.permutations(agents, 2)
        return [(alone, *[other] * (players - 1)) for alone, other in pairs]

    @property
    def settings(self) -> dict[str, Any]:
        names = ("seed", "opening", "gauntlet", "tournament")
        return stored_game(self.game) | {name: getattr(self, name) for name in names}

    @property
    def total(self) -> int:
        return self.games * len(self.tables)

    def indices_at(self, table: int) -> Iterator[int]:
        players = self.game.players
        for game in range(self.games):
            round_, rotation = divmod(game, players)
            yield (round_ * len(self.tables) + table) * players + rotation

    def includes(self, index: int) -> bool:
        deal, rotation = divmod(index, self.game.players)
        return deal // len(self.tables) * self.game.players + rotation < self.games

    def seating(self, index: int) -> Seating:
        deal, rotation = divmod(index, self.game.players)
        round_, table = divmod(deal, len(self.tables))
        first, *others = self.tables[table]
        # It matters who moves after whom, so the order around the table changes by round.
        orders = list(itertools.permutations(others))
        circle = (first, *orders[round_ % len(orders)])
        return circle[-rotation:] + circle[:-rotation]

    def streams(self, numbers: Ints, purpose: int) -> Streams:
        """A stream for each number. Other seeds and purposes give unrelated ones."""
        [[base]] = make_streams([self.seed], purpose).tolist()
        return make_streams([base + number for number in numbers.tolist()], purpose)


def make_schedule(
    game: Game,
    agents: Sequence[str],
    games: int,
    seed: int,
    opening: int | None = None,
    gauntlet: bool = False,
    tournament: bool = False,
    paired: bool = False,
) -> Schedule:
    if len(agents) < 2:
        raise InputError(f"an arena needs at least two agents, not {len(agents)}")
    if not gauntlet and (tables := math.comb(len(agents), game.players)) > MAX_TABLES:
        raise InputError(
            f"{len(agents)} agents make {tables:,} tables, and the limit is {MAX_TABLES:,}; "
            "try a gauntlet"
        )
    games = whole_number("games", games, 1, MAX_GAMES)
    if tournament or paired:
        purpose = "the tournament format" if tournament else "a sequential test"
        if game.players != 2:
            raise InputError(f"{purpose} is for two players, not {game.players}")
        if games % 2:
            raise InputError(f"{purpose} plays games in pairs, so games must be even, not {games}")
    if tournament and game.options.get("pie_rule"):
        raise InputError("the tournament format has no pie rule; leave out one of the two")
    if opening is None:
        opening = 0 if game.faces else min(4, game.cells // 8)  # dice make games differ anyway
    opening = whole_number("the opening on this board", opening, 0, game.cells // 2)
    seed = whole_number("seed", seed, 0)
    formats = bool(gauntlet), bool(tournament), paired
    schedule = Schedule(game, tuple(agents), games, seed, opening, *formats)
    if schedule.total > MAX_GAMES:
        raise InputError(f"this arena has {schedule.total:,} games; the limit is {MAX_GAMES:,}")
    return schedule


@dataclass(frozen=True, slots=True)
class Outcome:
    """One game as the results keep it, in far less room than its record would take."""

    index: int
    scores: list[int]  # by seat
    winner: int | None
    forfeiter: int | None
    reason: str | None  # for the forfeit
    opening: int
    play: tuple[bytes, bytes]  # the moves and the rolls, packed

    def to_record(self, schedule: Schedule) -> GameRecord:
        names = tuple(schedule.agents[agent] for agent in schedule.seating(self.index))
        moves, rolls = (tuple(array("H", packed)) for packed in self.play)
        return GameRecord(schedule.game, names, moves, rolls, self.reason, self.opening, self.index)


def outcome_of(record: GameRecord, final: Position) -> Outcome:
    forfeiter = None if record.forfeit is None else final.player
    play = array("H", record.moves).tobytes(), array("H", record.rolls).tobytes()
    ending = final.scores(), final.winner, forfeiter, record.forfeit
    return Outcome(record.index or 0, *ending, record.opening, play)


@dataclass(frozen=True)
class Assignment:
    schedule: Schedule
    indices: list[int]
    entrants: Mapping[int, Entrant]  # those who play in these games, by number


def play_games(assignment: Assignment, for_record: bool = False) -> list[tuple[Outcome, str]]:
    """Each game's outcome, and its line if a record is kept."""
    return [
        (outcome_of(record, final), record.to_line() if for_record else "")
        for record, final in play_assignment(assignment)
    ]


def play_assignment(assignment: Assignment) -> list[tuple[GameRecord, Position]]:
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

    moves, rolls, reasons = batch.by_game(batch.moves), batch.by_game(batch.rolls), batch.forfeits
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
    play: Callable[[Assignment], T], tasks: Iterator[Assignment], pool: LazyPool, in_order: bool
) -> Iterator[Iterator[T]]:
    """What `play` makes of each assignment, as it finishes or else `in_order`.

    Leaving abandons the rest, and returns to the working folder if an agent has left it.
    """
    results = (pool.map_in_order if in_order else pool.map_unordered)(play, tasks)
    with contextlib.chdir(os.curdir), contextlib.closing(results):
        yield results
