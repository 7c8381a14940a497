"""An arena's record file: its settings on the first line, then games as they finish."""

import contextlib
import functools
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO

from omega_env._utils.errors import InputError
from omega_env.arena.entrants import Entrant
from omega_env.arena.playing import Outcome, Played, assign, outcome_of, play_games, playing
from omega_env.arena.schedule import Schedule
from omega_env.records.files import append_lines, open_for_appending
from omega_env.records.game_record import RecordParser
from omega_env.records.lines import (
    ARENA_KEY,
    FORMAT_VERSION,
    MAX_LINE_LENGTH,
    PADDING,
    Line,
    is_cut_short,
    lines_of_file,
)
from omega_env.workers.pool import LazyPool


@dataclass(frozen=True)
class Journal:
    """An arena's games so far, and where the others go. Without a file, that is nowhere."""

    file: BinaryIO | None
    schedule: Schedule
    entrants: Mapping[str, Entrant]  # `expert` goes on as the version that it began as
    outcomes: dict[int, Outcome]  # of the scheduled games that an earlier run finished, by index

    def play_the_rest(
        self, pool: LazyPool, in_order: bool = False
    ) -> contextlib.AbstractContextManager[Iterator[list[Played]]]:
        play = functools.partial(play_games, for_record=self.file is not None)
        assignments = assign(self.schedule, list(self.entrants.values()), self.outcomes)
        return playing(play, assignments, pool, in_order=in_order)

    def append(self, games: Iterable[Played]) -> None:
        if self.file:
            append_lines(self.file, "".join(game.line for game in games))


@contextlib.contextmanager
def open_journal(
    record: str | os.PathLike[str] | None,
    schedule: Schedule,
    entrants: Mapping[str, Entrant],
    resume: bool,
) -> Iterator[Journal]:
    """Whatever cannot be played is refused before a file is made."""
    for entrant in entrants.values():
        entrant.agent.check(schedule.game)
    if record is None:
        if resume:
            raise InputError("there is no record to resume; name one")
        yield Journal(None, schedule, entrants, {})
        return
    header = json.dumps({"version": FORMAT_VERSION, ARENA_KEY: _settings(schedule, entrants)})
    path = Path(os.path.expanduser(record))
    with contextlib.suppress(OSError):  # opening the file says what is wrong
        path.parent.mkdir(parents=True, exist_ok=True)
    with open_for_appending(path) as file:
        file.seek(0)
        # Empty, or cut short before any game.
        is_new = header.encode().startswith(file.read(len(header) + 1))
        if is_new:
            outcomes = {}
            file.truncate(0)
            append_lines(file, header + "\n")
        elif resume:
            lines = (line for line in lines_of_file(path) if not line.is_torn)
            entrants = _as_recorded(next(lines, None), path, schedule, entrants)
            outcomes = _outcomes_in(lines, path, schedule)
            _drop_torn_line(file)
        else:
            raise InputError(
                f"{path} already exists; continue it with --resume (in Python, resume=True), "
                "or choose another place"
            )
        length = file.seek(0, os.SEEK_END)
        try:
            yield Journal(file, schedule, entrants, outcomes)
        except BaseException:
            if is_new and file.tell() == length:  # so that a false start blocks no second try
                file.truncate(0)
            raise


def _settings(schedule: Schedule, entrants: Mapping[str, Entrant]) -> dict[str, Any]:
    """All that decides the games. Their number does not, so a record can be extended."""
    return {
        **schedule.settings,
        "agents": list(schedule.agents),
        "weights": {name: one.weights for name, one in entrants.items() if one.weights},
        "release": metadata.version("omega-env"),
    }


def _drop_torn_line(file: BinaryIO) -> None:
    """A kill can cut the last line short. That game is simply played again."""
    before = file.seek(max(0, file.seek(0, os.SEEK_END) - MAX_LINE_LENGTH))
    tail = file.read()
    written = tail.rstrip(PADDING.encode())  # an editor may have ended the line since
    start = max(written.rfind(b"\n"), written.rfind(b"\r")) + 1
    is_torn = is_cut_short(written[start:].decode(errors="replace"))
    file.truncate(before + (start if is_torn else len(tail.rstrip(b"\0"))))


def _as_recorded(
    first: Line | None, path: Path, schedule: Schedule, entrants: Mapping[str, Entrant]
) -> Mapping[str, Entrant]:
    """The entrants with the weights that the record names, if it is this arena's."""
    recorded = first and first.fields().get(ARENA_KEY)
    if not isinstance(recorded, dict):
        raise InputError(f"{path} is not an arena's record: it does not start with the settings")
    if isinstance(weights := recorded.get("weights"), dict):
        entrants = {name: one.with_weights(weights.get(name)) for name, one in entrants.items()}
    settings = _settings(schedule, entrants)
    del settings["release"]  # every release plays the same games from one seed
    for key in (*settings, "game_version"):
        if recorded.get(key) != settings.get(key):
            raise InputError(
                f"cannot resume {path}: it was played with {key} "
                f"{json.dumps(recorded.get(key, 0))}, not {json.dumps(settings.get(key, 0))}"
            )
    return entrants


def _outcomes_in(lines: Iterator[Line], path: Path, schedule: Schedule) -> dict[int, Outcome]:
    outcomes = {}
    firsts: dict[int, tuple[int, int]] = {}
    for line, record in RecordParser(schedule.game).games_in(lines):
        index, final = record.index, record.final_position()
        if (
            index is None
            or not final.is_over
            or record.game != schedule.game
            or record.agents != tuple(schedule.agents[agent] for agent in schedule.seating(index))
        ):
            raise InputError(
                f"cannot resume {path}: line {line.number} is not a game of this arena"
            )
        number, first = firsts.setdefault(index, (line.number, hash(record)))
        if first != hash(record):
            raise InputError(
                f"cannot resume {path}: lines {number} and {line.number} "
                f"differ, but both are game {index + 1}; delete one"
            )
        if schedule.includes(index):
            outcomes[index] = outcome_of(record, final)
    return outcomes
