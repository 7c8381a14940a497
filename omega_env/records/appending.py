"""Adding games to a record file without spoiling what it holds."""

import contextlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock

from omega_env.errors import InputError
from omega_env.interrupts import uninterrupted
from omega_env.records.game_record import GameRecord
from omega_env.records.lines import holds_settings, lines_of_file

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
