"""Options that every kind of environment shares."""

import difflib
import inspect
from collections.abc import Mapping
from typing import Any

from omega_env.arrays import Row
from omega_env.core.dice import checked_rolls
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.errors import InputError, one_of, unknown
from omega_env.games import game_options, make_game

_STARTS = ("position", "moves", "diagram")
_RESET_KEYS = (*_STARTS, "rolls", "reset_mask")
_SHARED = (
    "features",
    "planes",
    "flat",
    "reward",
    "shaped",
    "illegal",
    "render_mode",
    "opponent",
    "seat",
    "threads",
)


def game_for(game: str | Game, options: Mapping[str, Any]) -> Game:
    """`make_game`, except that a misspelt option may be an environment's own."""
    if isinstance(game, str):
        known = game_options(game)
        for option in options:
            if option in _SHARED and option not in known:
                raise InputError(f"this kind of environment has no option {option!r}")
            if option not in known:
                raise unknown("option", option, [*known, *_SHARED])
    return make_game(game, **options)


def raises_on_illegal(illegal: str) -> bool:
    return one_of("value of illegal", illegal, ("forfeit", "raise")) == "raise"


def _diagram_keys(game: Game) -> list[str]:
    """The options that say what a diagram cannot, such as who is to move."""
    parameters = inspect.signature(game.arrange).parameters.values()
    return [one.name for one in parameters if one.default is not one.empty]


def read_start(game: Game, options: Mapping[str, Any] | None) -> tuple[Row, list[int]]:
    """The position and the scripted rolls that `reset(options=...)` asks for.

    Keys unlike ours are ignored, because wrappers and the standard checkers pass their own.
    """
    if options is None:
        return game.start(), []
    if not isinstance(options, Mapping):
        raise InputError(f"reset options must be a dict, not {options!r}")
    diagram_keys = _diagram_keys(game)
    known = [*_RESET_KEYS, *diagram_keys]
    for key in options:
        if key not in known and difflib.get_close_matches(str(key).lower(), known, cutoff=0.8):
            raise unknown("reset option", key, known)
    turn = {key: options[key] for key in diagram_keys if key in options}
    if turn and "diagram" not in options:
        raise InputError(f"the reset option {next(iter(turn))!r} goes only with a 'diagram'")
    given = [key for key in _STARTS if key in options]
    rolls = checked_rolls(options.get("rolls", ()), game.faces)
    if not given:
        return game.start(), rolls
    if len(given) > 1:
        raise InputError(f"give one start, not {' and '.join(given)}")

    if "moves" in options:
        position, rolls = Position(game).follow(options["moves"], rolls)
    elif "diagram" in options:
        position = Position.from_diagram(game, options["diagram"], **turn)
    else:
        position = options["position"]
        if not isinstance(position, Position) or position.game != game:
            raise InputError(f"the start must be a position of {game!r}, not {position!r}")
    if position.is_over:
        raise InputError("the start position is a game that is already over")
    return position.row.copy(), rolls
