"""Things by name: the one mechanism behind games, networks, rewards, planes and algorithms.

Files hold these names and never an import path, so opening a stranger's file runs no code.
"""

import functools
import importlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Any, Generic, NamedTuple, TypeVar

from omega_env.errors import InputError, unknown

T = TypeVar("T")

#: The entry-point group of installed modules that register something as they are imported.
PLUGINS = "omega_env.plugins"

_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
_OURS = ("omega_env", "omega_training")

_entries: dict[str, dict[str, Any]] = {}  # by kind, then by name
_outsiders: list[tuple[str, str]] = []  # the kind and name of each that is not ours
_imported: list[str] = []


class Registry(Generic[T]):
    """The things of one `kind`, which users add with the public function `registrar`."""

    def __init__(self, kind: str, registrar: str) -> None:
        self._kind, self._registrar = kind, registrar
        self._entries: dict[str, T] = _entries.setdefault(kind, {})

    def add(self, name: str, entry: T, source: object = None) -> None:
        """`source` is the user's class or function, where `entry` only wraps it."""
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise InputError(
                f"cannot register the {self._kind} {name!r}: a name starts with a letter, "
                "and has up to 64 letters, digits, '_' and '-'"
            )
        if name in self._entries:
            raise InputError(
                f"the {self._kind} {name!r} is already registered; choose another name"
            )
        self._entries[name] = entry
        module = getattr(entry if source is None else source, "__module__", None) or ""
        if module.partition(".")[0] not in _OURS:
            _outsiders.append((self._kind, name))

    def __getitem__(self, name: object) -> T:
        if not isinstance(name, str) or name not in self:
            raise InputError(
                f"{unknown(self._kind, name, list(self))} (for one of your own, import the module "
                f"that calls {self._registrar}, or pass --import MODULE)"
            )
        return self._entries[name]

    def __contains__(self, name: str) -> bool:
        return name in self._entries or name in list(self)

    def __iter__(self) -> Iterator[str]:
        load_plugins()
        return iter(list(self._entries))


def search_working_folder() -> None:
    """Unlike `python`, an installed command does not look there for modules by itself."""
    if "" not in sys.path and os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())


def _import(name: str) -> None:
    try:
        importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {name}: {type(error).__name__}: {error}") from error


def import_registering(name: str) -> None:
    """What `--import` does: load a module here, and later in every worker."""
    search_working_folder()
    _import(name)
    if name not in _imported:
        _imported.append(name)


@functools.cache
def _plugins() -> list[str]:
    return [entry.module for entry in metadata.entry_points(group=PLUGINS)]


def load_plugins() -> None:
    pending = _plugins()
    while pending:  # emptied as it goes, since a plugin may itself look a name up
        _import(pending.pop(0))


class Registrations(NamedTuple):
    """What users have registered in one process, to be pickled and taken up by a worker."""

    modules: list[str]
    entries: Mapping[tuple[str, str], Any]

    @classmethod
    def here(cls) -> "Registrations":
        return cls(_imported[:], {(kind, name): _entries[kind][name] for kind, name in _outsiders})

    def take_up(self) -> None:
        for module in self.modules:
            import_registering(module)
        # What a script or a notebook registered is in no module that a worker could import.
        for (kind, name), entry in self.entries.items():
            if name not in _entries.setdefault(kind, {}):
                _entries[kind][name] = entry
                _outsiders.append((kind, name))
