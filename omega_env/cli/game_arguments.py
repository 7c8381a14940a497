"""The flags that choose a game and its options, shared by the commands."""

import argparse
from collections.abc import Mapping
from typing import Any

from omega_env.core.game import Game
from omega_env.games import DEFAULT_GAME, game_names, game_options, make_game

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


def _every_option() -> dict[str, Any]:
    return {key: value for name in game_names() for key, value in game_options(name).items()}


def _number_or_text(value: str) -> int | str:
    """The game checks its own options, and says best what is wrong with one."""
    try:
        return int(value)
    except ValueError:
        return value


def add_game_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("game")
    group.add_argument("--game", help=f"{' or '.join(game_names())} (default: {DEFAULT_GAME})")
    for option, default in _every_option().items():
        flag, text = "--" + option.replace("_", "-"), _HELP.get(option)
        if isinstance(default, bool):
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
        else:
            group.add_argument(flag, type=_number_or_text, help=text)


def given_options(args: argparse.Namespace) -> Mapping[str, Any]:
    return {key: getattr(args, key) for key in _every_option() if getattr(args, key) is not None}


def game_from(args: argparse.Namespace, usual: Game | None = None) -> Game:
    """The game that the flags ask for. If `usual` is that game, it fills in what they omit."""
    given = given_options(args)
    if usual is None or args.game not in (None, usual.name):
        return make_game(args.game or DEFAULT_GAME, **given)
    changed = (key for key, value in given.items() if value != usual.options.get(key))
    outdated = {other for key in changed for other in _OUTDATES.get(key, ())}
    kept = {key: value for key, value in usual.options.items() if key not in outdated}
    return make_game(usual.name, **{**kept, **given})
