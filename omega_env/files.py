"""Reading text as people save it, and writing files that are whole or absent."""

import math
import os
import time
import uuid
from pathlib import Path

from omega_env.errors import InputError

MAX_TEXT_BYTES = 64 * 1024

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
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
    encoding = encoding_of(data)
    if encoding is None or "\0" in (text := data.decode(encoding)):
        raise InputError(f"{kind} {path} is not text; save it as UTF-8")
    return clean_text(text)


def encoding_of(data: bytes) -> str | None:
    """UTF-8, UTF-16, UTF-32 or Windows' "ANSI", if the bytes fit one of them."""
    import charset_normalizer  # it takes a while, and most programs read no file

    # A board map is nothing like prose, so only the fit counts, and nearly anything fits cp1252.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default=None)


def clean_text(text: str) -> str:
    """Drop byte order marks and trailing blanks, and make spaces and line ends plain."""
    plain = text.replace("\ufeff", "").replace("\u200b", "").replace("\u00a0", " ")
    return "".join(line.rstrip() + "\n" for line in plain.splitlines())


def refuse_existing(path: Path, overwrite: bool) -> None:
    if os.path.lexists(path) and not overwrite:
        raise InputError(f"{path} already exists; pass --overwrite to replace it")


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
        partial.unlink(missing_ok=True)


def replace(source: Path, target: Path, patience: float = 1) -> None:
    """Try for `patience` seconds, since Windows refuses while a virus scanner has a file open."""
    for _ in range(round(patience / _PAUSE)):
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(_PAUSE)
    source.replace(target)
