"""Where a dataset's games come from: a record, or agents that play them now."""

import collections
import contextlib
import dataclasses
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from omega_env._utils.arrays import Floats, Ints, Row, Rows, Streams
from omega_env._utils.errors import InputError
from omega_env.agents.protocol import BatchAgent
from omega_env.arena.entrants import AgentLike, Entrant, enter_all
from omega_env.arena.playing import Assignment, assign, play_assignment, playing
from omega_env.arena.schedule import make_schedule
from omega_env.core.game import Game
from omega_env.records import GameRecord
from omega_env.records.files import open_numbered


class Note(NamedTuple):
    policy: Floats | None = None
    win_probabilities: Floats | None = None


class Notes:
    """By agent, position and action. Where games share all three, notes go in their order."""

    def __init__(self) -> None:
        self._notes: dict[tuple[str, bytes, int], list[Note]] = collections.defaultdict(list)

    def add(self, agent: str, row: Row, action: int, note: Note) -> None:
        self._notes[agent, row.tobytes(), action].append(note)

    def take(self, agent: str, row: Row, action: int) -> Note:
        waiting = self._notes.get((agent, row.tobytes(), action))
        return waiting.pop(0) if waiting else Note()


class _Noting(BatchAgent):
    def __init__(self, agent: BatchAgent, name: str, notes: Notes) -> None:
        super().__init__(0)
        self._agent, self._name, self._notes = agent, name, notes
        self.is_batched = agent.is_batched

    def choose(self, game: Game, rows: Rows, streams: Streams) -> Ints:
        actions, *reasons = self._agent.decide(game, rows.copy(), streams)
        if any(part is not None for part in reasons):
            for at, (row, action) in enumerate(zip(rows, actions.tolist(), strict=True)):
                note = Note(*(None if part is None else part[at] for part in reasons))
                self._notes.add(self._name, row, action, note)
        return actions


def play_with_notes(assignment: Assignment) -> tuple[list[GameRecord], Notes]:
    notes, names = Notes(), assignment.schedule.agents
    noting = {
        number: Entrant(_Noting(entrant.agent, names[number], notes))
        for number, entrant in assignment.entrants.items()
    }
    played = play_assignment(dataclasses.replace(assignment, entrants=noting))
    return [record for record, _ in played], notes


#: A batch's policies wait in memory: some 20 MB on the largest board.
_LARGEST_BATCH = 64


class Source(NamedTuple):
    game: Game
    agents: Sequence[str]
    total: int
    origin: dict[str, Any]  # for the dataset's metadata
    games: Iterator[tuple[int, GameRecord, Notes]]  # each after its number


@contextlib.contextmanager
def recorded_games(path: str | os.PathLike[str]) -> Iterator[Source]:
    with open_numbered(path) as numbered:
        game, *others = numbered.first_lines
        if others:
            raise InputError(
                f"a dataset holds one kind of game, but {path} has {game!r} and, on line "
                f"{numbered.first_lines[others[0]]}, {others[0]!r}; split the file"
            )
        games = ((number, record, Notes()) for number, record in numbered)
        origin = {"record": os.path.basename(path)}
        yield Source(game, sorted(numbered.agents), len(numbered), origin, games)


@contextlib.contextmanager
def fresh_games(
    game: Game,
    agents: Sequence[AgentLike | Entrant] | Mapping[str, AgentLike | Entrant],
    games: int,
    seed: int,
    opening: int | None,
    workers: int | None,
    ray: str | None,
    allow_pickle: bool,
) -> Iterator[Source]:
    entrants = enter_all(agents, allow_pickle)
    if len(entrants) == 1:
        [(name, alone)] = entrants.items()
        entrants |= {f"{name} #{copy}": alone for copy in range(2, game.players + 1)}
    schedule = make_schedule(game, list(entrants), games, seed, opening)
    for entrant in entrants.values():
        entrant.agent.check(game)
    assignments = assign(schedule, list(entrants.values()), most=_LARGEST_BATCH)
    with playing(play_with_notes, assignments, workers, ray, in_order=True) as batches:
        played = (
            ((record.index or 0) + 1, record, notes)
            for records, notes in batches
            for record in records
        )
        origin = {"seed": schedule.seed, "opening": schedule.opening}
        yield Source(game, schedule.agents, schedule.total, origin, played)
