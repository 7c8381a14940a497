"""Runs a match or an arena from start to result."""

import collections
import contextlib
import itertools
import os
import time
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from omega_env.agents.network import NetworkAgent
from omega_env.agents.protocol import BatchAgent, UserAgent
from omega_env.arena.entrants import AgentLike, Entrant, enter_all
from omega_env.arena.games import Assignment, Outcome, play_assignment
from omega_env.arena.journal import open_journal
from omega_env.arena.results import ArenaResult, Standing
from omega_env.arena.schedule import Schedule, make_schedule
from omega_env.core.game import Game
from omega_env.errors import InputError, one_of
from omega_env.games import make_game
from omega_env.workers.pool import checked_workers, open_pool

#: Called with the games finished so far and the number in all.
Progress = Callable[[int, int], None]

_SECONDS_ALONE = 2
_LARGEST_BATCH = 512
_SEARCH_PER_BATCH = 10**8  # simulations × cells²: a second or two of work


def play_match(
    game: str | Game,
    agent: AgentLike,
    opponent: AgentLike,
    games: int = 200,
    seed: int = 0,
    *,
    opening: int | None = None,
    workers: int | None = 1,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> Standing:
    """How `agent` does, in each seat in turn, against `opponent` in all the others."""
    result = play_arena(
        game,
        [agent, opponent],
        games,
        seed,
        gauntlet=True,
        opening=opening,
        workers=workers,
        ray=ray,
        allow_pickle=allow_pickle,
        progress=progress,
    )
    return result.standings[result.agents[0]]


def play_arena(
    game: str | Game,
    agents: Sequence[AgentLike] | Mapping[str, AgentLike | Entrant],
    games: int = 100,
    seed: int = 0,
    *,
    gauntlet: bool = False,
    tournament: bool = False,
    opening: int | None = None,
    anchor: str | None = None,
    record: str | os.PathLike[str] | None = None,
    resume: bool = False,
    workers: int | None = 1,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> ArenaResult:
    """A round robin with `games` at each table, or a gauntlet of the first agent against the rest.

    Games are appended to the file `record`, which `resume` continues. `workers` and `ray` are
    those of `open_pool`, and change nothing in the result.
    """
    game, workers = make_game(game), checked_workers(workers)
    entrants = enter_all(agents, allow_pickle)
    schedule = make_schedule(game, list(entrants), games, seed, opening, gauntlet, tournament)
    anchor = _usual_anchor(entrants) if anchor is None else one_of("anchor", anchor, entrants)
    for entrant in entrants.values():
        entrant.agent.check(game)
    if resume and record is None:
        raise InputError("there is no record to resume; name one")

    with contextlib.ExitStack() as stack:
        journal = None
        if record is not None:
            journal = stack.enter_context(open_journal(Path(record), schedule, entrants, resume))
        outcomes = dict(journal.outcomes) if journal else {}
        assignments = list(_assign(schedule, list(entrants.values()), outcomes, bool(journal)))
        if progress:
            progress(len(outcomes), schedule.total)
        played = stack.enter_context(contextlib.closing(_play_all(assignments, workers, ray)))
        for finished, lines in played:
            if journal:
                journal.append(lines)
            outcomes.update((outcome.index, outcome) for outcome in finished)
            if progress:
                progress(len(outcomes), schedule.total)
    return ArenaResult(schedule, outcomes.values(), anchor)


def _play_all(
    assignments: list[Assignment], workers: int | None, ray: str | None
) -> Generator[tuple[list[Outcome], str], None, None]:
    waiting = collections.deque(assignments)
    if workers is None and ray is None:
        # Many a match is over sooner than workers could start.
        deadline = time.monotonic() + _SECONDS_ALONE
        while waiting and (len(waiting) == 1 or time.monotonic() < deadline):
            yield play_assignment(waiting.popleft())
    if waiting:
        with open_pool(workers, ray) as pool:
            yield from pool.map_unordered(play_assignment, waiting)


def _usual_anchor(entrants: Mapping[str, Entrant]) -> str:
    """The most middling built-in agent, since a rating is surest near its anchor."""
    built_in = {name: one.built_in for name, one in entrants.items() if one.built_in}
    kinds = ("heuristic", "greedy", "random")
    scripted = [name for kind in kinds for name in built_in if built_in[name] == kind]
    return [*scripted, *built_in, *entrants][0]


def _assign(
    schedule: Schedule, entrants: list[Entrant], done: Collection[int], recorded: bool
) -> Iterator[Assignment]:
    """Batches of the games still to play, taking the tables in turn."""

    def at_table(table: int) -> Iterator[Assignment]:
        seated = {agent: entrants[agent] for agent in schedule.tables[table]}
        agents = [entrant.agent for entrant in seated.values()]
        # A network's search is several times slower on few games, so its batch comes first.
        guided = [
            agent for agent in agents if isinstance(agent, NetworkAgent) and agent.simulations
        ]
        size = min(_batch_size(agent, schedule.game) for agent in guided or agents)
        indices = [index for index in schedule.indices_at(table) if index not in done]
        for start in range(0, len(indices), size):
            yield Assignment(schedule, indices[start : start + size], seated, recorded)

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
        return 16
    return max(1, min(_LARGEST_BATCH, _SEARCH_PER_BATCH // (max(simulations, 1) * game.cells**2)))
