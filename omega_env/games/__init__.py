"""The games. Each folder here is one, found by its name, and exports its class as `GAME`."""

import functools
import importlib
import inspect
import pkgutil
from typing import Any

from omega_env.core.game import Game
from omega_env.errors import InputError, one_of, unknown

__all__ = ["DEFAULT_GAME", "game_class", "game_names", "game_options", "make_game"]

DEFAULT_GAME = "omega"


@functools.cache
def game_names() -> tuple[str, ...]:
    return tuple(module.name for module in pkgutil.iter_modules(__path__) if module.ispkg)


def game_class(name: str) -> type[Game]:
    module = importlib.import_module(f"{__name__}.{one_of('game', name, game_names())}")
    kind: type[Game] = module.GAME
    return kind


def game_options(name: str) -> dict[str, Any]:
    """The options that a game takes, with their defaults."""
    parameters = inspect.signature(game_class(name)).parameters
    return {option: parameter.default for option, parameter in parameters.items()}


def make_game(game: str | Game = DEFAULT_GAME, /, **options: Any) -> Game:
    """A game by name, with the options on its page of the manual. A `Game` passes through."""
    if isinstance(game, Game):
        if options:
            raise InputError(f"{game!r} is already made, so it cannot take {', '.join(options)}")
        return game
    known = game_options(game)
    for option in options:
        if option not in known:
            raise unknown(f"{game} option", option, known)
    return game_class(game)(**options)
