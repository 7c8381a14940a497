"""Who sits where in each game of an arena, and which random numbers each game gets.

A table is a set of agents. In each round every table gets one opening, which it plays once
for each rotation of its seats. Games are numbered round by round, so asking for more games
leaves the earlier ones as they were.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from omega_env._utils.arrays import Ints, Streams
from omega_env._utils.errors import InputError, whole_number
from omega_env.core.game import Game
from omega_env.core.rng import make_streams
from omega_env.records.game_record import stored_game

MAX_GAMES = 10_000_000
MAX_TABLES = 20_000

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
        """What decides the games, apart from the agents."""
        names = ("seed", "opening", "gauntlet", "tournament")
        return stored_game(self.game) | {name: getattr(self, name) for name in names}

    @property
    def total(self) -> int:
        return self.games * len(self.tables)

    def indices_at(self, table: int) -> Iterator[int]:
        """The numbers of one table's games."""
        players = self.game.players
        for game in range(self.games):
            round_, rotation = divmod(game, players)
            yield (round_ * len(self.tables) + table) * players + rotation

    def includes(self, index: int) -> bool:
        deal, rotation = divmod(index, self.game.players)
        return deal // len(self.tables) * self.game.players + rotation < self.games

    def seating(self, index: int) -> Seating:
        """The agent in each seat of one game."""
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
    schedule = Schedule(
        game, tuple(agents), games, seed, opening, bool(gauntlet), bool(tournament), paired
    )
    if schedule.total > MAX_GAMES:
        raise InputError(f"this arena has {schedule.total:,} games; the limit is {MAX_GAMES:,}")
    return schedule
