"""Divides a schedule's games into batches, and has them played here or by workers."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from typing import TypeVar

from omega_env.agents.network import NetworkAgent
from omega_env.agents.protocol import BatchAgent, UserAgent
from omega_env.arena.entrants import Entrant
from omega_env.arena.games import Assignment
from omega_env.arena.schedule import MAX_GAMES, Schedule
from omega_env.core.game import Game
from omega_env.workers.pool import LazyPool

T = TypeVar("T")

_LARGEST_BATCH = 512
_SEARCH_PER_BATCH = 10**8  # simulations × cells²: a second or two of work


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
        guided = [
            agent for agent in agents if isinstance(agent, NetworkAgent) and agent.simulations
        ]
        size = min(_batch_size(agent, schedule.game) for agent in guided or agents)
        missing = (index for index in schedule.indices_at(table) if index not in done)
        while indices := list(itertools.islice(missing, min(size, most))):
            yield Assignment(schedule, indices, seated)

    turns: Iterable[Iterable[Assignment | None]] = itertools.zip_longest(
        *map(at_table, range(len(schedule.tables)))
    )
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
    numbered = pool.map_unordered(functools.partial(_numbered, play), enumerate(assignments))
    with contextlib.chdir(os.curdir), contextlib.closing(numbered):
        yield _sorted(numbered) if in_order else (result for _, result in numbered)


def _numbered(play: Callable[[Assignment], T], task: tuple[int, Assignment]) -> tuple[int, T]:
    return task[0], play(task[1])


def _sorted(numbered: Iterable[tuple[int, T]]) -> Iterator[T]:
    early: dict[int, T] = {}
    due = 0
    for number, result in numbered:
        early[number] = result
        while due in early:
            yield early.pop(due)
            due += 1
