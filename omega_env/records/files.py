"""Record files: finding a game by its number, and adding games without spoiling what is there.

These are the numbers of `numbered_games`, found without holding the games in memory.
"""

import array
import contextlib
import json
import logging
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import filelock
import numpy as np

from omega_env._utils.arrays import Ints
from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.interrupts import uninterrupted
from omega_env.core.game import Game
from omega_env.records.game_record import MAX_INDEX, GameRecord, RecordParser
from omega_env.records.lines import Line, holds_settings, lines_of_file

_NO_INDEX = -1
_INDEX_AT_END = re.compile(r',"index":(\d{1,18})}$')

_log = logging.getLogger(__name__)


class _Numbering:
    """Notes each game's line, and then tells which of them have which numbers."""

    def __init__(self) -> None:
        self._indices, self._hashes = array.array("q"), array.array("q")

    def __len__(self) -> int:
        return len(self._indices)

    def note(self, line: Line, index: int | None) -> None:
        self._indices.append(_NO_INDEX if index is None else index)
        self._hashes.append(hash(line.text))

    def by_schedule(self) -> tuple[Ints, Ints] | None:
        """The numbers and the places in the file, or None unless it holds one arena's games."""
        indices, hashes = np.asarray(self._indices), np.asarray(self._hashes)
        unique, places, inverse = np.unique(indices, return_index=True, return_inverse=True)
        if _NO_INDEX in unique[:1] or (hashes != hashes[places][inverse]).any():
            return None
        return unique + 1, places


def read_game(path: str | os.PathLike[str], number: int | None = None) -> tuple[int, GameRecord]:
    """One game of a record file, checked against the rules. The others are only skimmed.

    Args:
        path: The file, to which an arena may still be adding games.
        number: The game's number, as `omega replay --list` shows it. By default, the lowest.

    Returns:
        The number and the game.
    """
    wanted = 1 if number is None else whole_number("the game's number", number, 1)
    numbering, is_loose = _Numbering(), False
    by_place: Line | None = None
    by_index: tuple[int, Line] | None = None  # the lowest from `wanted` on
    for line, index in _skim(lines_of_file(path)):
        numbering.note(line, index)
        if len(numbering) == wanted:
            by_place = line
        if index is None:
            is_loose = True
        elif index + 1 >= wanted and (by_index is None or index + 1 < by_index[0]):
            by_index = index + 1, line
        if is_loose and by_place:
            break
    if not numbering:
        raise InputError(f"{path} holds no games")
    found = by_index if numbering.by_schedule() else by_place and (wanted, by_place)
    if not found or number not in (None, found[0]):
        raise InputError(f"{path} has no game {number}; omega replay --list shows those it has")
    return found[0], RecordParser().checked(found[1])


def numbered_lines(lines: Iterable[Line], source: str) -> dict[int, Line]:
    """Each game's line by its number, unchecked."""
    numbering, games = _Numbering(), []
    for line, index in _skim(lines):
        numbering.note(line, index)
        games.append(line)
    if not games:
        raise InputError(f"{source} holds no games")
    in_order = np.arange(len(games))
    numbers, places = numbering.by_schedule() or (in_order + 1, in_order)
    return {int(number): games[place] for number, place in zip(numbers, places, strict=True)}


def _skim(lines: Iterable[Line]) -> Iterator[tuple[Line, int | None]]:
    """Each game's line and index. An arena writes the index last, which saves parsing the rest."""
    for line in lines:
        if at_end := _INDEX_AT_END.search(line.text[-30:]):
            yield line, int(at_end[1])
        elif not line.is_torn and not holds_settings(fields := line.fields()):
            index = fields.get("index")
            yield line, index if isinstance(index, int) and 0 <= index <= MAX_INDEX else None


def _whole_lines(path: str | os.PathLike[str]) -> Iterator[Line]:
    for line in lines_of_file(path):
        if line.is_torn:
            _log.warning("the last line of %s is cut short, and is left out", path)
        else:
            yield line


class NumberedGames:
    """Checked games, which wait in a temporary file. Iterating gives each number and game."""

    def __init__(self, path: str | os.PathLike[str], spool: BinaryIO) -> None:
        self._spool, self._parser = spool, RecordParser()
        #: The line on which each kind of game first occurs.
        self.first_lines: dict[Game, int] = {}
        self.agents: set[str] = set()
        self._offsets, numbering = array.array("q"), _Numbering()
        for line, record in self._parser.games_in(_whole_lines(path)):
            numbering.note(line, record.index)
            self.first_lines.setdefault(record.game, line.number)
            self.agents.update(record.agents)
            self._offsets.append(spool.tell())
            spool.write(line.text.encode() + b"\n")
        if not numbering:
            raise InputError(f"{path} holds no games")
        in_order = np.arange(len(numbering))
        self._numbers, self._places = numbering.by_schedule() or (in_order + 1, in_order)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[tuple[int, GameRecord]]:
        for number, place in zip(self._numbers, self._places, strict=True):
            self._spool.seek(self._offsets[place])
            yield int(number), self._parser.unchecked(self._spool.readline())


@contextlib.contextmanager
def open_numbered(path: str | os.PathLike[str]) -> Iterator[NumberedGames]:
    """Check every game of a record file, and offer them in the order of their numbers."""
    with tempfile.TemporaryFile() as spool:
        yield NumberedGames(path, spool)


_SECONDS_FOR_ANOTHER_GAME = 10


@contextlib.contextmanager
def sole_writer(path: Path, patience: float = 0) -> Iterator[None]:
    """Keep other writers of `path` out, or raise `filelock.Timeout` after `patience` seconds."""
    real = path.resolve()
    lock_file = real.with_name(f".{real.name}.lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(NotImplementedError):  # a file system without locks
            stack.enter_context(filelock.FileLock(lock_file, patience))
        stack.callback(_remove, lock_file)
        yield


@contextlib.contextmanager
def open_for_appending(path: Path, patience: float = 0) -> Iterator[BinaryIO]:
    """The file, which no other process that opens it this way can hold at the same time."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write record {path}: it is not a file")
    with contextlib.ExitStack() as stack:
        try:
            # With no buffer, nothing that a full disk has refused is tried again on closing.
            file = stack.enter_context(path.open("a+b", buffering=0))
            stack.enter_context(sole_writer(path, patience))
        except filelock.Timeout:
            raise InputError(f"another arena is writing to {path}") from None
        except OSError as error:
            raise InputError(f"cannot write record {path}: {error.strerror}") from error
        file.seek(0)
        if json.detect_encoding(file.read(4)) in ("utf-16", "utf-32"):  # the byte order mark tells
            raise InputError(f"{path} is in UTF-16 or UTF-32; save it as UTF-8 to add games to it")
        yield file


def _remove(lock_file: Path) -> None:
    """While it is still held, so that nobody else's goes. Windows leaves this to filelock."""
    with contextlib.suppress(OSError):
        lock_file.unlink()


def append_lines(file: BinaryIO, lines: str) -> None:
    """Put all the lines on the disk or none, after a line end if an editor has dropped the last."""
    if length := file.seek(0, os.SEEK_END):
        file.seek(-1, os.SEEK_END)
        if file.read(1) != b"\n":
            lines = "\n" + lines
    unwritten = lines.encode()
    try:
        with uninterrupted():
            while unwritten:
                unwritten = unwritten[file.write(unwritten) :]
            os.fsync(file.fileno())
    except OSError as error:
        file.seek(file.truncate(length))
        raise OSError(error.errno, error.strerror, os.fspath(file.name)) from error


def check_appendable(path: Path) -> None:
    """A game added to anything but a whole record of loose games would spoil both."""
    try:
        if not path.exists():
            path.touch(exist_ok=False)
            path.unlink()
            return
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    try:
        with open_for_appending(path, _SECONDS_FOR_ANOTHER_GAME):
            if any(holds_settings(line.fields()) for line in lines_of_file(path)):
                raise InputError(f"{path} is an arena's record")
    except InputError as error:
        raise InputError(f"cannot add a game: {error}") from error


def append_game(path: Path, record: GameRecord) -> None:
    """Add one game to a file that `check_appendable` has passed."""
    with open_for_appending(path, _SECONDS_FOR_ANOTHER_GAME) as file:
        append_lines(file, record.to_line())
