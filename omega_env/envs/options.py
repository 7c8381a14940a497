"""Options and rendering, which every kind of environment shares."""

import difflib
import inspect
import warnings
from collections.abc import Mapping
from typing import Any

from omega_env._utils.arrays import Array, Row
from omega_env._utils.errors import InputError, one_of, real_number, unknown
from omega_env.batching.checks import LARGEST_REWARD
from omega_env.batching.planes import Observer
from omega_env.batching.random_steps import checked_opening
from omega_env.batching.rewards import Payer
from omega_env.core.dice import checked_rolls
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.games import game_options, make_game
from omega_env.render import to_pixels, to_text

_RENDER_MODES = ("human", "ansi", "rgb_array")
_STARTS = ("position", "moves", "diagram")
_RESET_KEYS = (*_STARTS, "rolls", "reset_mask")
_OF_EVERY_ENV = ("features", "planes", "flat", "reward", "shaped", "opening")
_OF_MOST_ENVS = ("illegal", "illegal_penalty", "render_mode")
_OF_GYMNASIUM = ("opponent", "seat", "full_infos", "allow_pickle", "autoreset_mode")
_OF_A_BATCH = ("autoreset", "chance_nodes", "threads")
ENVIRONMENT_OPTIONS = (*_OF_EVERY_ENV, *_OF_MOST_ENVS, *_OF_GYMNASIUM, *_OF_A_BATCH)

#: The first row, the scripted rolls that come before the seeded ones, and the opening's steps.
Start = tuple[Row, list[int], int]


def game_for(game: str | Game, options: Mapping[str, Any]) -> Game:
    """`make_game`, except that a misspelt option may be an environment's own."""
    if isinstance(game, str):
        known = [*game_options(game, options.get("version")), "version"]
        for option in options:
            if option in ENVIRONMENT_OPTIONS and option not in known:
                raise InputError(f"this kind of environment has no option {option!r}")
            if option not in known:
                raise unknown("option", option, [*known, *ENVIRONMENT_OPTIONS])
    return make_game(game, **options)


class EnvOptions:
    def __init__(
        self,
        game: str | Game,
        *,
        features: bool = False,
        planes: str | None = None,
        flat: bool = False,
        reward: str = "win",
        shaped: bool = False,
        opening: int = 0,
        illegal: str = "forfeit",
        illegal_penalty: float = 0.0,
        **game_options: Any,
    ) -> None:
        self.game = game_for(game, game_options)
        self.observer = Observer(self.game, features, flat, planes)
        self.payer = Payer(self.game, reward, shaped)
        self.opening = checked_opening(self.game, opening)
        self.illegal = one_of("value of illegal", illegal, ("forfeit", "raise", "random"))
        self.penalty = real_number("illegal_penalty", illegal_penalty, 0, LARGEST_REWARD)
        if self.penalty and self.illegal != "random":
            raise InputError('illegal_penalty goes only with illegal="random"')


def named_game(name: str, game: Game | None) -> str | Game:
    """For the module of one game's environment, whose `game` option may hold that game."""
    if game is not None and getattr(game, "versioned_name", None) != name:
        raise InputError(f"this environment plays {name}, so it cannot take game={game!r}")
    return game or name


def read_start(game: Game, options: Mapping[str, Any] | None, opening: int) -> Start:
    """The start that `reset(options=...)` asks for. A position given there has no `opening`.

    Keys unlike ours are ignored, because wrappers and the standard checkers pass their own.
    """
    if options is None:
        return game.start(), [], opening
    if not isinstance(options, Mapping):
        raise InputError(f"reset options must be a dict, not {options!r}")
    # These say what a diagram cannot, such as who is to move.
    parameters = inspect.signature(game.arrange).parameters.values()
    diagram_keys = [one.name for one in parameters if one.default is not one.empty]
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
        return game.start(), rolls, opening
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
    return game.checked_row(position.row).copy(), rolls, 0


def checked_mode(render_mode: str | None) -> str | None:
    return None if render_mode is None else one_of("render_mode", render_mode, _RENDER_MODES)


def render_metadata(**more: Any) -> dict[str, Any]:
    return {"render_modes": list(_RENDER_MODES), "render_fps": 4, **more}


def rendered(position: Position, render_mode: str | None) -> str | Array | None:
    """What an environment's `render()` returns. The mode is checked anew, since it may be set."""
    match checked_mode(render_mode):
        case "rgb_array":
            return to_pixels(position.scene())
        case "ansi":
            return to_text(position.scene())
        case "human":
            print(to_text(position.scene()), end="\n\n")
        case _:
            warnings.warn("render() shows nothing unless the env has a render_mode", stacklevel=3)
    return None
