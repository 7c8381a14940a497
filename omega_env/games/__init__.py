"""The registered games, by name and version. Each folder here exports one as `GAME`."""

import importlib
import inspect
import pkgutil
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from omega_env._utils.errors import InputError, unknown, whole_number
from omega_env._utils.registry import Registry
from omega_env.core.game import Game

__all__ = [
    "DEFAULT_GAME",
    "game_class",
    "game_names",
    "game_options",
    "game_versions",
    "make_game",
    "register_game",
]

G = TypeVar("G", bound=type[Game])

DEFAULT_GAME = "omega"
GAMES: Registry[type[Game]] = Registry("game", "omega_env.register_game")  # by versioned name

VERSIONED_NAME = re.compile(r"(?P<name>.+)_v(?P<version>0|[1-9][0-9]{0,5})")
_MOST_VERSIONS = 999_999
_MAP_MARKS = frozenset(".# \t\r\n")
_RESERVED = ("name", "version", "game")  # they stand beside the options in configs and calls


def register_game(kind: G) -> G:
    """Make a game known by its `name` and `version`, to environments, commands and files.

    It returns `kind`, each of whose options needs a default, and so can be a class decorator.
    """
    if not isinstance(kind, type) or not issubclass(kind, Game):
        raise InputError(f"register_game takes a subclass of Game, not {kind!r}")
    name = getattr(kind, "name", None)
    if not isinstance(name, str) or VERSIONED_NAME.fullmatch(name):
        raise InputError(
            f"{kind.__name__} needs a class attribute `name`, without a version, not {name!r}"
        )
    version = whole_number(f"the version of {name}", kind.version, 0, _MOST_VERSIONS)
    for option, default in _options_of(kind).items():
        if option in _RESERVED:
            raise InputError(f"{name} cannot have an option called {option!r}; rename it")
        if default is inspect.Parameter.empty:
            raise InputError(f"the option {option!r} of {name} needs a default")
    GAMES.add(f"{name}_v{version}", kind)
    return kind


def game_versions() -> tuple[str, ...]:
    """Every registered version of every game, as `omega_v0`."""
    return tuple(GAMES)


def game_names() -> tuple[str, ...]:
    """The name of each registered game, ours first."""
    return tuple(dict.fromkeys(GAMES[key].name for key in GAMES))


def game_class(name: str, version: int | None = None) -> type[Game]:
    """The class of a game. `name` and `version` are as for `make_game`."""
    if not isinstance(name, str):
        raise GAMES.unknown(name, game_names())
    if version is not None:
        version = whole_number("version", version, 0)
    if parts := VERSIONED_NAME.fullmatch(name):
        if version not in (None, int(parts["version"])):
            raise InputError(f"{name} cannot be version {version}; give the version once")
        name, version = parts["name"], int(parts["version"])
    if (key := f"{name}_v{version or 0}") in GAMES:
        return GAMES[key]
    versions = sorted(GAMES[key].version for key in GAMES if GAMES[key].name == name)
    if not versions:
        raise GAMES.unknown(name, game_names())
    if version is not None:
        raise InputError(
            f"{name} has no version {version} here, only {', '.join(map(str, versions))}; "
            "install or import the release of the game that has it"
        )
    return GAMES[f"{name}_v{versions[0]}"]


def game_options(name: str, version: int | None = None) -> dict[str, Any]:
    """The options that a game takes, with their defaults."""
    return _options_of(game_class(name, version))


def _options_of(kind: type[Game]) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters.values()
    named = (one for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD))
    return {one.name: one.default for one in named}


def make_game(
    game: str | Game = DEFAULT_GAME, /, *, version: int | None = None, **options: Any
) -> Game:
    """A game with its options fixed. Those are on the game's page of the manual.

    `game` is a registered name, as "omega" or "omega_v0", and a `Game` passes through. The default
    `version` is the oldest, so that a new one never changes what a program or a file means.
    """
    if isinstance(game, Game):
        if given := [*options, *(() if version is None else ["version"])]:
            raise InputError(f"{game!r} is already made, so it cannot take {', '.join(given)}")
        return game
    kind = game_class(game, version)
    known = _options_of(kind)
    for option in options:
        if option not in known:
            raise unknown(f"{game} option", option, known)
    return kind(**options)


def self_contained(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options, provided that they are plain values and name no file to read."""
    checked = dict(options)
    for option, value in checked.items():
        if isinstance(value, list | dict):
            raise InputError(f"the option {option!r} must be a single value")
    # Games take any other text for the path of a map.
    drawing = checked.get("board_map")
    if isinstance(drawing, str) and not _MAP_MARKS.issuperset(drawing):
        raise InputError("'board_map' must be the map itself, in '.' and '#', and not a file")
    return checked


for _folder in pkgutil.iter_modules(__path__):
    if _folder.ispkg:
        register_game(importlib.import_module(f"{__name__}.{_folder.name}").GAME)
