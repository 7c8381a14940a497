"""An arena's record file: its settings on the first line, then games as they finish."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any, BinaryIO

from omega_env.arena.entrants import Entrant
from omega_env.arena.games import Outcome, outcome_of
from omega_env.arena.schedule import Schedule
from omega_env.errors import InputError
from omega_env.files import decode, is_utf16
from omega_env.records.game_record import (
    ARENA_KEY,
    FORMAT_VERSION,
    GameRecord,
    is_cut_short,
    record_lines,
    records_by_line,
)


class Journal:
    def __init__(self, file: BinaryIO, outcomes: dict[int, Outcome]) -> None:
        self._file = file
        #: Of the scheduled games that an earlier run finished, by index.
        self.outcomes = outcomes

    def append(self, lines: str) -> None:
        self._file.write(lines.encode())
        self._file.flush()
        os.fsync(self._file.fileno())


@contextlib.contextmanager
def open_journal(
    path: Path, schedule: Schedule, entrants: Mapping[str, Entrant], resume: bool
) -> Iterator[Journal]:
    settings = _settings(schedule, entrants)
    header = json.dumps({"version": FORMAT_VERSION, ARENA_KEY: settings})
    path = Path(os.path.expanduser(path))
    with _open(path) as file:
        _lock(file, path)
        file.seek(0)
        data = file.read()
        is_new = header.encode().startswith(data)  # empty, or cut short before any game
        if is_new:
            file.truncate(0)
            journal = Journal(file, {})
            journal.append(header + "\n")
        elif not resume:
            raise InputError(
                f"{path} already exists; continue it with --resume (in Python, resume=True), "
                "or choose another place"
            )
        else:
            whole = _without_torn_line(data, path)
            text = decode(whole, f"record {path}")
            _check_settings(text, path, settings)
            journal = Journal(file, _outcomes_in(text, path, schedule))
            file.truncate(len(whole))
            journal.append("" if whole.endswith(b"\n") else "\n")
        length = file.seek(0, os.SEEK_END)
        try:
            yield journal
        except BaseException:
            if is_new and file.tell() == length:  # so that a false start blocks no second try
                file.truncate(0)
            raise


def _settings(schedule: Schedule, entrants: Mapping[str, Entrant]) -> dict[str, Any]:
    """All that decides the games. Their number does not, so a record can be extended."""
    return {
        "game": schedule.game.name,
        "options": schedule.game.options,
        "agents": list(schedule.agents),
        "seed": schedule.seed,
        "opening": schedule.opening,
        "gauntlet": schedule.gauntlet,
        "tournament": schedule.tournament,
        "weights": {name: digest for name, one in entrants.items() if (digest := one.digest())},
        "release": metadata.version("omega-env"),
    }


def _open(path: Path) -> BinaryIO:
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write record {path}: it is not a file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a+b")
    except OSError as error:
        raise InputError(f"cannot write record {path}: {error.strerror}") from error


def _lock(file: BinaryIO, path: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another arena is writing to {path}") from None
        except OSError:
            pass  # some network file systems have no locks


def _without_torn_line(data: bytes, path: Path) -> bytes:
    """A kill can cut the last line short. That game is simply played again."""
    if is_utf16(data):
        raise InputError(f"{path} was saved as UTF-16; save it as UTF-8 to add games to it")
    # An editor may have ended the line since, and a power cut may have padded it with zeros.
    written = data.rstrip(b"\0 \t\r\n")
    start = max(written.rfind(b"\n"), written.rfind(b"\r")) + 1
    is_torn = is_cut_short(written[start:].decode(errors="replace"))
    return data[:start] if is_torn else data.rstrip(b"\0")


def _check_settings(text: str, path: Path, settings: dict[str, Any]) -> None:
    _, first = next(record_lines(text, str(path)), (0, {}))
    recorded = first.get(ARENA_KEY)
    if not isinstance(recorded, dict):
        raise InputError(f"{path} is not an arena's record: it does not start with the settings")
    for key, value in settings.items():
        if recorded.get(key) != value:
            raise InputError(
                f"cannot resume {path}: it was played with {key} "
                f"{json.dumps(recorded.get(key))}, not {json.dumps(value)}"
            )


def _outcomes_in(text: str, path: Path, schedule: Schedule) -> dict[int, Outcome]:
    outcomes = {}
    firsts: dict[int, tuple[int, GameRecord]] = {}
    for number, record in records_by_line(text, str(path)):
        index, final = record.index, record.final_position()
        if (
            index is None
            or not final.is_over
            or record.game != schedule.game
            or record.agents != tuple(schedule.agents[agent] for agent in schedule.seating(index))
        ):
            raise InputError(f"cannot resume {path}: line {number} is not a game of this arena")
        line, first = firsts.setdefault(index, (number, record))
        if first != record:
            raise InputError(
                f"cannot resume {path}: lines {line} and {number} "
                f"differ, but both are game {index + 1}; delete one"
            )
        if schedule.includes(index):
            outcomes[index] = outcome_of(index, final, record.forfeit)
    return outcomes
