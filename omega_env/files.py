"""Reading text as people save it, and writing files that are whole or absent."""

import codecs
import os
import uuid
from pathlib import Path

from omega_env.errors import InputError

MAX_TEXT_BYTES = 64 * 1024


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
    return clean_text(decode(data, f"{kind} {path}"))


def is_utf16(data: bytes) -> bool:
    return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))


def decode(data: bytes, name: str) -> str:
    try:
        if is_utf16(data):
            return data.decode("utf-16")
        if b"\0" in data:
            raise InputError(f"{name} is not text; save it as UTF-8")
        try:
            return data.decode("utf-8-sig")
        except UnicodeDecodeError:
            return data.decode("cp1252")  # what Windows editors call "ANSI"
    except UnicodeDecodeError as error:
        raise InputError(f"{name} is not text; save it as UTF-8") from error


def clean_text(text: str) -> str:
    """Drop byte order marks and trailing blanks, and make spaces and line ends plain."""
    plain = text.replace("\ufeff", "").replace("\u200b", "").replace("\u00a0", " ")
    return "".join(line.rstrip() + "\n" for line in plain.splitlines())


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` in one step, so that a kill leaves the old file or the new one."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
