"""The games. Each folder here is one, and exports its class as `GAME`."""

import importlib
import pkgutil

from omega_env.games.catalogue import (
    DEFAULT_GAME,
    game_class,
    game_names,
    game_options,
    game_versions,
    make_game,
    register_game,
)

__all__ = [
    "DEFAULT_GAME",
    "game_class",
    "game_names",
    "game_options",
    "game_versions",
    "make_game",
    "register_game",
]

for _folder in pkgutil.iter_modules(__path__):
    if _folder.ispkg:
        register_game(importlib.import_module(f"{__name__}.{_folder.name}").GAME)
