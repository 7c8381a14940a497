"""Record files: finding games by their numbers, and adding games without spoiling the rest."""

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

import numpy as np

from omega_env._utils.arrays import Ints
from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.files import sole_writer
from omega_env._utils.interrupts import uninterrupted
from omega_env.core.game import Game
from omega_env.records.game_record import MAX_INDEX, GameRecord, RecordParser
from omega_env.records.lines import Line, holds_settings, lines_of_file

_NO_INDEX = -1
_INDEX_AT_END = re.compile(r',"index":(\d{1,18})}$')
_SECONDS_FOR_ANOTHER_GAME = 10

_log = logging.getLogger(__name__)


class Numbering:
    """An arena's games go by its schedule, as in its reports, and any others by their places."""

    def __init__(self) -> None:
        self._indices, self._hashes = array.array("q"), array.array("q")

    def skim(self, lines: Iterable[Line]) -> Iterator[tuple[Line, int]]:
        """Note each game's line and index. An arena writes that last, which saves parsing."""
        for line in lines:
            if at_end := _INDEX_AT_END.search(line.text[-30:]):
                index = int(at_end[1])
            elif line.is_torn:
                _log.warning("the last line of %s is cut short, and is left out", line.source)
                continue
            elif holds_settings(fields := line.fields()):
                continue
            else:
                given = fields.get("index")
                index = given if isinstance(given, int) and 0 <= given <= MAX_INDEX else _NO_INDEX
            self._indices.append(index)
            self._hashes.append(hash(line.text))
            yield line, index

    def order(self, source: object) -> tuple[Ints, Ints]:
        """The games' numbers from the lowest, and their places among those that were skimmed."""
        if not self._indices:
            raise InputError(f"{source} holds no games")
        indices, hashes = np.asarray(self._indices), np.asarray(self._hashes)
        unique, places, inverse = np.unique(indices, return_index=True, return_inverse=True)
        # A line that is merely repeated is one game, as it is to the arena.
        if unique[0] == _NO_INDEX or (hashes != hashes[places][inverse]).any():
            unique = places = np.arange(len(indices))
        return unique + 1, places


def read_game(path: str | os.PathLike[str], number: int | None = None) -> tuple[int, GameRecord]:
    """A game's number and the game, checked against the rules. The others are only skimmed.

    Args:
        path: The file, to which an arena may still be adding games.
        number: As `omega replay --list` shows it. By default, the lowest.
    """
    wanted = 1 if number is None else whole_number("the game's number", number, 1)
    numbering, candidates, lowest = Numbering(), {}, MAX_INDEX + 1
    for place, (line, index) in enumerate(numbering.skim(lines_of_file(path))):
        if wanted in (place + 1, index + 1) or index < lowest:
            candidates[place], lowest = line, min(index, lowest)
        if lowest == _NO_INDEX and place + 1 >= wanted:
            break
    numbers, places = numbering.order(path)
    if number is not None and wanted not in numbers:
        raise InputError(f"{path} has no game {number}; omega replay --list shows those it has")
    at = numbers.searchsorted(wanted)
    return int(numbers[at]), RecordParser().checked(candidates[places[at]])


class NumberedGames:
    """Checked games, which wait in a temporary file. Iterating gives each number and game."""

    def __init__(self, path: str | os.PathLike[str], spool: BinaryIO) -> None:
        self._spool, self._parser, self._offsets = spool, RecordParser(), array.array("q")
        #: The line on which each kind of game first occurs.
        self.first_lines: dict[Game, int] = {}
        self.agents: set[str] = set()
        numbering = Numbering()
        for line, _ in numbering.skim(lines_of_file(path)):
            record = self._parser.checked(line)
            self.first_lines.setdefault(record.game, line.number)
            self.agents.update(record.agents)
            self._offsets.append(spool.tell())
            spool.write(line.text.encode() + b"\n")
        self._numbers, self._places = numbering.order(path)

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[tuple[int, GameRecord]]:
        for number, place in zip(self._numbers, self._places, strict=True):
            self._spool.seek(self._offsets[place])
            yield int(number), self._parser.unchecked(json.loads(self._spool.readline()))


@contextlib.contextmanager
def open_numbered(path: str | os.PathLike[str]) -> Iterator[NumberedGames]:
    with tempfile.TemporaryFile() as spool:
        yield NumberedGames(path, spool)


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
        except TimeoutError:
            raise InputError(f"another arena is writing to {path}") from None
        except OSError as error:
            raise InputError(f"cannot write record {path}: {error.strerror}") from error
        file.seek(0)
        if not json.detect_encoding(file.read(4)).startswith("utf-8"):
            raise InputError(
                f"{path} is not a game record in UTF-8; if it is one, save it as UTF-8"
            )
        yield file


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
