"""Reading text as people save it, and writing files that are whole or absent."""

import contextlib
import json
import os
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from omega_env._utils.errors import InputError

MAX_TEXT_BYTES = 64 * 1024

_PAUSE = 0.1  # seconds between tries


def read_text(path: str | os.PathLike[str], kind: str, limit: int = MAX_TEXT_BYTES) -> str:
    """A small text file's contents, whatever its byte order mark and line endings."""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {kind} {path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"cannot read {kind} {path!r}: {error}") from error
    if len(data) > limit:
        raise InputError(f"{kind} {path} is larger than the limit of {limit:,} bytes")
    if "\0" in (text := decode(data)):
        raise InputError(f"{kind} {path} is not text; save it as UTF-8")
    return clean_text(text)


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a mark. A stray byte becomes U+FFFD."""
    return data.decode(json.detect_encoding(data), errors="replace")


def clean_text(text: str) -> str:
    """Drop byte order marks and trailing blanks, and make spaces and line ends plain."""
    plain = text.replace("\ufeff", "").replace("\u200b", "").replace("\u00a0", " ")
    return "".join(line.rstrip() + "\n" for line in plain.splitlines())


def refuse_existing(path: Path, overwrite: bool) -> None:
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} already exists; pass --overwrite to replace it")


def check_output(path: Path, overwrite: bool) -> None:
    """Refuse a file that must not or cannot be written, before the work that it is for."""
    if path.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    refuse_existing(path, overwrite)
    check_writable(path)


def check_writable(path: Path) -> None:
    """Try to make a file beside `path`, or in the nearest folder above it that exists."""
    first_new = next((up for up in (path, *path.parents) if os.path.lexists(up.parent)), path)
    trial = partial_name(first_new)
    try:
        trial.touch(exist_ok=False)
        trial.unlink()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def partial_name(path: Path) -> Path:
    """A hidden place beside `path`, where its contents grow until they are whole."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")


def write_atomically(path: Path, data: bytes, patience: float = 1) -> None:
    """Replace `path` in one step, so that a kill leaves the old file or the new one."""
    partial = partial_name(path)
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        replace(partial, path, patience)
    except OSError as error:  # it would name the hidden file, or none
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def save(path: str | os.PathLike[str], data: bytes) -> None:
    """`write_atomically`, to a path as a user gives it."""
    check_output(file := Path(path).expanduser(), overwrite=True)
    try:
        write_atomically(file, data)
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}") from error


def replace(source: Path, target: Path, patience: float = 1) -> None:
    """Try for `patience` seconds, since Windows refuses while a virus scanner has a file open."""
    for _ in range(round(patience / _PAUSE)):
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(_PAUSE)
    source.replace(target)


@contextlib.contextmanager
def sole_writer(path: Path, patience: float = 0) -> Iterator[None]:
    """Keep other writers of `path` out, or raise `TimeoutError` after `patience` seconds."""
    import filelock  # slow to import, and most programs never need it

    real = path.resolve()
    lock_file = real.with_name(f".{real.name}.lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(NotImplementedError):  # a file system without locks
            stack.enter_context(filelock.FileLock(lock_file, patience))
        try:
            yield
        finally:  # while it is held, so that nobody else's goes. Windows leaves this to filelock.
            with contextlib.suppress(OSError):
                lock_file.unlink()
