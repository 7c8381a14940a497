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
from omega_env._utils.files import MAX_TEXT_BYTES, clean_text

FORMAT_VERSION = 1

#: Over ten times the longest game that a row's 16-bit counters allow.
MAX_LINE_LENGTH = 16 * 1024 * 1024

#: A line with this key and no moves holds an arena's settings instead of a game.
ARENA_KEY = "arena"

#: A power cut can pad a file with zeros.
PADDING = "\0 \t\r\n"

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
        return InputError(f"{self.source}, line {self.number}: {cause}")

    def fields(self) -> dict[str, Any]:
        try:
            if "\ufffd" in self.text and not self.is_torn:
                raise InputError("it has a letter in another encoding; save the file as UTF-8")
            return _fields_of(self.text)
        except InputError as error:
            advice = "the last line is cut short; delete it, or let the arena finish with --resume"
            raise self.error(advice if self.is_torn else error) from None


def holds_settings(fields: dict[str, Any]) -> bool:
    return ARENA_KEY in fields and "moves" not in fields


def lines_of_file(path: str | os.PathLike[str]) -> Iterator[Line]:
    try:
        with io.BufferedReader(io.FileIO(os.path.expanduser(path)), MAX_TEXT_BYTES) as file:
            yield from _decoded_lines(file, os.fspath(path))
    except OSError as error:
        raise InputError(f"cannot read record {path}: {error.strerror}") from error
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"cannot read record {path!r}: {error}") from error


def lines_of_bytes(data: bytes, source: str) -> Iterator[Line]:
    return _decoded_lines(io.BufferedReader(io.BytesIO(data), len(data) + 1), source)


def _decoded_lines(file: "io.BufferedReader[Any]", source: str) -> Iterator[Line]:
    with io.TextIOWrapper(file, json.detect_encoding(file.peek()), errors="replace") as text:
        yield from _lines(_bounded(text, source), source)


def lines_of_text(text: str, source: str) -> Iterator[Line]:
    return _lines(io.StringIO(text, newline=None), source)


def _bounded(text: io.TextIOWrapper, source: str) -> Iterator[str]:
    for raw in iter(functools.partial(text.readline, MAX_LINE_LENGTH + 1), ""):
        if len(raw) > MAX_LINE_LENGTH:
            raise InputError(f"{source} has a line of over {MAX_LINE_LENGTH:,} characters")
        yield raw


def _lines(texts: Iterator[str], source: str) -> Iterator[Line]:
    plain = ((text if text.isascii() else clean_text(text)).strip(PADDING) for text in texts)
    filled = ((number, text) for number, text in enumerate(plain, 1) if text)
    first = list(itertools.islice(filled, 2))
    if first and not _starts_like_a_record([text for _, text in first]):
        raise _no_record(source)
    for (number, text), (_, following) in itertools.pairwise(
        itertools.chain(first, filled, [(0, "")])
    ):
        yield Line(source, number, text, not following)


def _starts_like_a_record(texts: list[str]) -> bool:
    if len(texts) == 1 and is_cut_short(texts[0]):
        return True
    return any(key in text for text in texts for key in ('"moves"', '"arena"', _LINE_START))


def _no_record(source: str) -> InputError:
    return InputError(
        f"{source} is not a game record; games are in the .jsonl files that omega play saves, "
        "and in games.jsonl in an arena's folder"
    )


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
