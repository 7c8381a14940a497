"""Plays games for a dataset, noting the policy and the estimate behind each move."""

import collections
import dataclasses
from typing import NamedTuple

from omega_env.agents.protocol import BatchAgent
from omega_env.arena.entrants import Entrant
from omega_env.arena.games import Assignment, play_assignment
from omega_env.arrays import Floats, Ints, Row, Rows, Streams
from omega_env.core.game import Game
from omega_env.records import GameRecord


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
