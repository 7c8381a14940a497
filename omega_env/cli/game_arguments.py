"""The flags that choose a game and its options, shared by the commands."""

import argparse
import contextlib
from collections.abc import Mapping
from typing import Any

from omega_env.core.game import Game
from omega_env.games import DEFAULT_GAME, game_names, game_options, game_versions, make_game

_HELP = {
    "size": "cells along a side, or rows of the grid",
    "columns": "columns of the grid, if not as many as rows",
    "players": "number of players",
    "shape": "shape of the board",
    "board_map": "a file that draws the board",
    "pie_rule": "let the second player swap colours",
    "max_turns": "turns after which a game is stopped",
}

#: When one of these options changes, those beside it no longer describe the board.
_OUTDATES = {
    "board_map": ("shape", "size", "columns"),
    "shape": ("board_map", "size", "columns"),
    "size": ("board_map", "columns"),
    "columns": ("board_map",),
}


_SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
_PREFIX = "game_option_"  # keeps other games' options apart from the command's own arguments


def _number_or_text(value: str) -> float | str:
    """The game checks its own options, and says best what is wrong with one."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(value)
    return value


def add_game_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--game`, and a flag for each option of our own games."""
    group = parser.add_argument_group("game")
    group.add_argument(
        "--game",
        help=f"{' or '.join(game_names())} (default: {DEFAULT_GAME}); NAME_vN picks a version",
    )
    for option, text in _HELP.items():
        how = _SWITCH if option == "pie_rule" else {"type": _number_or_text}
        group.add_argument(_flag(option), help=text, **how)
    parser.set_defaults(takes_a_game=True)


def add_flags_of_other_games(parser: argparse.ArgumentParser) -> None:
    """Call this last. An option whose flag the command has taken becomes `--game-NAME`."""
    if not parser.get_default("takes_a_game"):
        return
    group, added = parser.add_argument_group("options of other games"), set(_HELP)
    for game in game_versions():
        for option, default in game_options(game).items():
            if option in added:
                continue
            added.add(option)
            kind = str if isinstance(default, str) else _number_or_text
            how = _SWITCH if isinstance(default, bool) else {"type": kind, "metavar": "VALUE"}
            text = f"of {game} (default: {default})".replace("%", "%%")
            for flag in (_flag(option), _flag(f"game_{option}")):
                with contextlib.suppress(argparse.ArgumentError):
                    group.add_argument(flag, dest=_PREFIX + option, help=text, **how)
                    break


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def given_options(args: argparse.Namespace) -> Mapping[str, Any]:
    return {
        key.removeprefix(_PREFIX): value
        for key, value in vars(args).items()
        if value is not None and (key in _HELP or key.startswith(_PREFIX))
    }


def game_from(args: argparse.Namespace, usual: Game | None = None) -> Game:
    """The game that the flags ask for. If `usual` is that game, it fills in what they omit."""
    given = given_options(args)
    if usual is None or args.game not in (None, usual.name, usual.versioned_name):
        return make_game(args.game or DEFAULT_GAME, **given)
    changed = (key for key, value in given.items() if value != usual.options.get(key))
    outdated = {other for key in changed for other in _OUTDATES.get(key, ())}
    kept = {key: value for key, value in usual.options.items() if key not in outdated}
    return make_game(usual.versioned_name, **{**kept, **given})
