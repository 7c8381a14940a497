"""Things by name: the one mechanism behind games, networks, rewards, planes and algorithms.

Files hold these names and never an import path, so opening a stranger's file runs no code.
"""

import functools
import importlib
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib import metadata
from typing import Any, Generic, NamedTuple, TypeVar

from omega_env._utils.errors import InputError, unknown
from omega_env._utils.text import in_one_line

T = TypeVar("T")

#: The entry-point group of installed modules that register something as they are imported.
PLUGINS = "omega_env.plugins"

_NAME = re.compile(r"[A-Za-z][\w-]{0,63}", re.ASCII)
_OURS = ("omega_env", "omega_training")

_entries: dict[str, dict[str, Any]] = {}  # by kind, then by name
_outsiders: list[tuple[str, str]] = []  # the kind and name of each that is not ours
_origins: dict[tuple[str, str], str] = {}  # where each of those is defined
_taken_up: set[tuple[str, str]] = set()  # from a parent; their modules may yet register them
_imported: list[str] = []
_tried: set[str] = set()  # the modules of plugins
_watchers: dict[str, list[Callable[[Any], None]]] = {}  # by kind


class Registry(Generic[T]):
    """The things of one `kind`, which users add with the public function `registrar`.

    The module `built_in` registers ours, where they live in a layer above the registry.
    """

    def __init__(self, kind: str, registrar: str, built_in: str = __name__) -> None:
        self._kind, self._registrar, self._built_in = kind, registrar, built_in
        self._entries: dict[str, T] = _entries.setdefault(kind, {})

    def add(self, name: str, entry: T, source: object = None) -> None:
        """`source` is the user's class or function, where `entry` only wraps it.

        One of the same name in the same module replaces it, as when a notebook's cell runs again.
        """
        if not isinstance(name, str) or not _NAME.fullmatch(name):
            raise InputError(
                f"cannot register the {self._kind} {name!r}: a name starts with a letter, "
                "and has up to 64 letters, digits, '_' and '-'"
            )
        if (self._kind, name) in _taken_up:
            _taken_up.remove((self._kind, name))
            return
        source = entry if source is None else source
        named: Any = source if hasattr(source, "__qualname__") else type(source)
        origin = f"{getattr(named, '__module__', None)}.{named.__qualname__}"
        if name in self._entries and _origins.get((self._kind, name)) != origin:
            raise InputError(
                f"the {self._kind} {name!r} is already registered; choose another name"
            )
        _enter(self._kind, name, entry, origin)

    def watch(self, watcher: Callable[[T], None]) -> None:
        """Call `watcher` with each entry, now and as more are added. It loads no plugin."""
        _watchers.setdefault(self._kind, []).append(watcher)
        for entry in list(self._entries.values()):
            watcher(entry)

    def __getitem__(self, name: object) -> T:
        if not isinstance(name, str) or name not in self:
            raise self.unknown(name, list(self))
        return self._entries[name]

    def unknown(self, name: object, known: Collection[str]) -> InputError:
        """The error for a name that is not registered, where `known` are those to suggest."""
        return InputError(
            f"{unknown(self._kind, name, known)} (for one of your own, import the module "
            f"that calls {self._registrar}, or pass --import MODULE)"
        )

    def __contains__(self, name: str) -> bool:
        return name in self._entries or name in list(self)

    def __iter__(self) -> Iterator[str]:
        importlib.import_module(self._built_in)
        load_plugins()
        return iter(list(self._entries))


def _enter(kind: str, name: str, entry: Any, origin: str) -> None:
    _entries[kind][name] = entry
    if origin.partition(".")[0] not in _OURS:
        _origins[kind, name] = origin
        if (kind, name) not in _outsiders:
            _outsiders.append((kind, name))
    for watcher in _watchers.get(kind, ()):
        watcher(entry)


def search_working_folder() -> None:
    """Unlike `python`, an installed command does not look there for modules by itself."""
    if "" not in sys.path and os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())


def _import(name: str) -> None:
    try:
        importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {name}: {in_one_line(error)}") from error


def import_registering(name: str) -> None:
    """What `--import` does: load a module here, and later in every worker."""
    search_working_folder()
    _import(name)
    if name not in _imported:
        _imported.append(name)


@functools.cache
def plugins() -> tuple[metadata.EntryPoint, ...]:
    return tuple(metadata.entry_points(group=PLUGINS))


def load_plugins() -> None:
    for plugin in plugins():
        if plugin.module not in _tried:
            _tried.add(plugin.module)  # first, since a plugin may itself look a name up
            _import(plugin.module)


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
            if name not in _entries.setdefault(kind, {}) or (kind, name) in _taken_up:
                _enter(kind, name, entry, origin="a parent")
                _taken_up.add((kind, name))
