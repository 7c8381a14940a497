"""A game as episodes, one for each seat, with the policies and estimates behind its moves."""

import collections
import dataclasses
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Row, Rows, Streams
from omega_env._utils.text import printable
from omega_env.agents.protocol import BatchAgent
from omega_env.arena.entrants import Entrant
from omega_env.arena.playing import Assignment, play_assignment
from omega_env.batching.planes import Observer
from omega_env.batching.stepping import WIN, appraise_games
from omega_env.core.game import Game
from omega_env.core.row import FINISHED, PLAYER, STATUS
from omega_env.records import GameRecord

#: The fields of Minari's `EpisodeBuffer`.
Episode = dict[str, Any]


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


def episodes_of(
    number: int, record: GameRecord, notes: Notes, observer: Observer, agents: Container[str]
) -> Iterator[Episode]:
    """Those of `agents`. Random opening moves are nobody's choice, and so are left out."""
    game, moves = record.game, np.array(record.moves, np.int64)
    rows = np.stack([position.row for position in record.positions()])
    # A forfeit tells nothing of who stood better, so it is a truncation like any other.
    is_finished = bool(rows[-1, STATUS] == FINISHED)
    outcomes = np.zeros((1, game.players))
    if is_finished:
        appraise_games(game.rules, rows[-1:], WIN, outcomes)

    for seat, agent in enumerate(record.agents):
        steps = record.opening + np.flatnonzero(rows[record.opening : -1, PLAYER] == seat)
        if agent not in agents or not len(steps):
            continue
        seats = np.full(len(steps) + 1, seat, np.int64)
        observations, masks = observer.observe(rows[[*steps, -1]], seats)
        masks[-1] = 0
        is_last = steps == steps[-1]
        noted = [notes.take(agent, rows[step], record.moves[step]) for step in steps]
        yield {
            "observations": observations,
            "actions": moves[steps],
            "rewards": np.where(is_last, outcomes[0, seat], 0).astype(np.float32),
            "terminations": is_last & is_finished,
            "truncations": is_last & (not is_finished),
            "infos": {"action_mask": masks, "seat": seats, **_reasons(noted, seat, outcomes[0])},
            "options": {"agent": printable(agent), "game": number},
        }


def _reasons(noted: list[Note], seat: int, outcomes: Array) -> dict[str, Floats]:
    """Like every info, these have an entry for the last observation too."""
    infos = {}
    policies = [note.policy for note in noted if note.policy is not None]
    if len(policies) == len(noted):
        infos["policy"] = np.array([*policies, np.zeros_like(policies[0])], np.float32)
    chances = [note.win_probabilities[seat] for note in noted if note.win_probabilities is not None]
    if len(chances) == len(noted):
        values = (np.array(chances) * len(outcomes) - 1) / (len(outcomes) - 1)
        infos["value"] = np.array([*values, outcomes[seat]], np.float32)
    return infos
