"""A record as JSON Lines, read a line at a time, so that a file may be of any size."""

import functools
import io
import itertools
import json
import os
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from omega_env._utils.errors import InputError, refuse_newer, whole_number
from omega_env._utils.files import clean_text

FORMAT_VERSION = 1
#: Over ten times the longest game that a row's 16-bit counters allow.
MAX_LINE_LENGTH = 16 * 1024 * 1024
#: A line with this key and no moves holds an arena's settings instead of a game.
ARENA_KEY = "arena"
#: A power cut can pad a file with zeros.
PADDING = "\0 \t\r\n"
#: What a byte becomes if it does not fit the file's encoding.
UNDECODED = "\ufffd"

_LINE_START = '{"version"'
_UNFINISHED_VALUE = re.compile(r"[\w.+\\-]*")


class Line(NamedTuple):
    """A line that is not blank."""

    source: str
    number: int
    text: str
    is_last: bool

    @property
    def is_torn(self) -> bool:
        """Whether a kill, or an arena that is still running, has left this line unfinished."""
        return self.is_last and is_cut_short(self.text)

    def error(self, cause: object) -> InputError:
        if self.is_torn:
            cause = "the last line is cut short; delete it, or let the arena finish with --resume"
        advice = "; save the file as UTF-8" if UNDECODED in self.text else ""
        return InputError(f"{self.source}, line {self.number}: {cause}{advice}")

    def fields(self) -> dict[str, Any]:
        try:
            return _fields_of(self.text)
        except InputError as error:
            raise self.error(error) from None


def holds_settings(fields: dict[str, Any]) -> bool:
    return ARENA_KEY in fields and "moves" not in fields


def lines_of_file(path: str | os.PathLike[str]) -> Iterator[Line]:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            yield from _lines(file, os.fspath(path))
    except OSError as error:
        raise InputError(f"cannot read record {path}: {error.strerror}") from error


def lines_of_bytes(data: bytes, source: str) -> Iterator[Line]:
    return _lines(io.BufferedReader(io.BytesIO(data)), source)


def _lines(file: "io.BufferedReader[Any]", source: str) -> Iterator[Line]:
    filled = _filled(file, source)
    first = list(itertools.islice(filled, 2))
    if first and not _starts_like_a_record([text for _, text in first]):
        raise InputError(
            f"{source} is not a game record; games are in the .jsonl files that omega play saves, "
            "and in games.jsonl in an arena's folder"
        )
    numbered = itertools.chain(first, filled, [(0, "")])
    for (number, text), (_, following) in itertools.pairwise(numbered):
        yield Line(source, number, text, is_last=not following)


def _filled(file: "io.BufferedReader[Any]", source: str) -> Iterator[tuple[int, str]]:
    with io.TextIOWrapper(file, json.detect_encoding(file.peek()), errors="replace") as decoded:
        read_line = functools.partial(decoded.readline, MAX_LINE_LENGTH + 1)
        for number, raw in enumerate(iter(read_line, ""), 1):
            if len(raw) > MAX_LINE_LENGTH:
                raise InputError(f"{source} has a line of over {MAX_LINE_LENGTH:,} characters")
            if text := (raw if raw.isascii() else clean_text(raw)).strip(PADDING):
                yield number, text


def _starts_like_a_record(texts: list[str]) -> bool:
    if len(texts) == 1 and is_cut_short(texts[0]):
        return True
    return any(key in text for text in texts for key in ('"moves"', '"arena"', _LINE_START))


def is_cut_short(text: str) -> bool:
    """Whether this starts as the lines that we write do, and is sound until it breaks off."""
    if not _LINE_START.startswith(text[: len(_LINE_START)]):
        return False
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated string"):
            return True
        return error.msg != "Extra data" and bool(_UNFINISHED_VALUE.fullmatch(text, error.pos))
    except (ValueError, RecursionError):
        pass
    return False


def _fields_of(text: str) -> dict[str, Any]:
    fields, fault = None, ""
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        near = text[max(0, error.pos - 10) : error.pos + 10]
        fault = f"; look at column {error.pos + 1}, in {near!r}"
    except (ValueError, RecursionError):
        pass
    if not isinstance(fields, dict):
        raise InputError(
            f"this is not one whole JSON object, as each line of a record must be{fault}"
        )
    if "version" not in fields:
        raise InputError("this is not a game record: it has no 'version'")
    version = whole_number("version", fields["version"], 1)
    refuse_newer("the record has format version", version, FORMAT_VERSION)
    return fields
