"""Reading text as people save it, and writing files that are whole or absent."""

import codecs
import os
import time
import uuid
from pathlib import Path

from omega_env.errors import InputError

MAX_TEXT_BYTES = 64 * 1024

_REPLACE_PAUSES = (0.01, 0.03, 0.1, 0.3, 0.6)  # seconds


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


def decode(data: bytes, name: str) -> str:
    """Text in the encoding that its byte order mark names, or else UTF-8 or Windows' "ANSI"."""
    from bs4.dammit import UnicodeDammit  # it takes a while, and most programs read no file

    if data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return ""  # which the library takes for a failure
    # Latin-1 takes any bytes, so the library never goes on to guess.
    decoded = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"])
    text = decoded.unicode_markup or ""
    if decoded.original_encoding == "latin-1" or "\0" in text:
        raise InputError(f"{name} is not text; save it as UTF-8")
    return text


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
        _replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while another program has either file open, as a virus scanner may."""
    for pause in _REPLACE_PAUSES:
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(pause)
    source.replace(target)
