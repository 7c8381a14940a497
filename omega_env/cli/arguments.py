"""What commands share: flags for the game, workers and matches, and how they show their work."""

import argparse
import contextlib
import ctypes
import inspect
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from omega_env._utils.errors import InputError
from omega_env._utils.files import check_output, write_atomically
from omega_env._utils.text import listed, number_or_text
from omega_env.agents.names import AGENTS, BUILT_IN
from omega_env.agents.protocol import BatchAgent
from omega_env.core.game import Game
from omega_env.games import DEFAULT_GAME, game_names, game_options, game_versions, make_game
from omega_env.networks.experts import EXPERTS

if TYPE_CHECKING:
    from omega_env.reports import Report

T = TypeVar("T")
Group = argparse._ArgumentGroup

_UNVERSIONED = [name for name in BUILT_IN if name not in EXPERTS.values()]
AGENT_HELP = (
    ", ".join(f"{name} ({AGENTS[name].summary})" for name in _UNVERSIONED)
    + ", a run folder, a checkpoint, an .onnx or .zip file, or python:module:name. "
    "NAME:N searches with N simulations"
)
_JSON_HELP = "print one JSON object, not tables"
_SUFFIXES = {
    "html": [".html"],
    "csv": [".csv"],
    "curves": [".csv"],
    "plot": [".pdf", ".svg", ".png"],
}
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


def add_game_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("game")
    games = f"{' or '.join(game_names())} (default: {DEFAULT_GAME}); NAME_vN picks a version"
    group.add_argument("--game", help=games)
    for option, text in _HELP.items():
        how = _SWITCH if option == "pie_rule" else {"type": number_or_text}
        group.add_argument(_flag(option), help=text, **how)
    parser.set_defaults(takes_a_game=True)


def add_flags_of_other_games(parser: ArgumentParser) -> None:
    """Call this last. An option whose flag the command has taken becomes `--game-NAME`."""
    if not parser.get_default("takes_a_game"):
        return
    group, added = parser.add_argument_group("options of other games"), set(_HELP)
    for game in game_versions():
        for option, default in game_options(game).items():
            if option in added:
                continue
            added.add(option)
            kind = str if isinstance(default, str) else number_or_text
            how = _SWITCH if isinstance(default, bool) else {"type": kind, "metavar": "VALUE"}
            text = f"of {game} (default: {default})".replace("%", "%%")
            for flag in (_flag(option), _flag(f"game_{option}")):
                with contextlib.suppress(argparse.ArgumentError):
                    group.add_argument(flag, dest=_PREFIX + option, help=text, **how)
                    break


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def given_options(args: Namespace) -> Mapping[str, Any]:
    return {
        key.removeprefix(_PREFIX): value
        for key, value in vars(args).items()
        if value is not None and (key in _HELP or key.startswith(_PREFIX))
    }


def game_from(args: Namespace, usual: Game | None = None) -> Game:
    """The game that the flags ask for. If `usual` is that game, it fills in what they omit."""
    given = given_options(args)
    if usual is None or args.game not in (None, usual.name, usual.versioned_name):
        return make_game(args.game or DEFAULT_GAME, **given)
    changed = (key for key, value in given.items() if value != usual.options.get(key))
    outdated = {other for key in changed for other in _OUTDATES.get(key, ())}
    kept = {key: value for key, value in usual.options.items() if key not in outdated}
    return make_game(usual.versioned_name, **{**kept, **given})


def add_pool_arguments(parser: ArgumentParser, default: str = "one for each core") -> None:
    group = parser.add_argument_group("workers")
    text = f"processes that play (default: {default})"
    group.add_argument("--workers", type=int, metavar="N", help=text)
    text = "play on the Ray cluster at this address, or without one on a Ray started here"
    group.add_argument("--ray", nargs="?", const="", metavar="ADDRESS", help=text)


def user_path(text: str) -> Path:
    """A shell leaves the `~` in `--out=~/arena` as it is."""
    return Path(os.path.expanduser(text))


def add_switch(parser: ArgumentParser | Group, flag: str, text: str) -> None:
    parser.add_argument(flag, action="store_true", help=text)


def add_number(parser: ArgumentParser | Group, flag: str, default: int, text: str) -> None:
    text = f"{text} (default: {default:,})"
    parser.add_argument(flag, type=int, default=default, metavar="N", help=text)


def add_pickle_argument(parser: ArgumentParser) -> None:
    add_switch(parser, "--allow-pickle", "load .zip agents, which can run any code")


def add_variety_arguments(parser: ArgumentParser, default_seed: int | None = 0) -> None:
    text = "fixes every game (default: 0)"
    parser.add_argument("--seed", type=int, default=default_seed, help=text)
    text = "random moves that start each game (default: up to 4, and none with dice)"
    parser.add_argument("--opening", type=int, metavar="MOVES", help=text)


def add_match_arguments(parser: ArgumentParser) -> None:
    """What `eval` and `arena` share."""
    add_variety_arguments(parser)
    add_switch(parser, "--resume", "continue or extend the record")
    add_switch(parser, "--json", _JSON_HELP)
    add_pickle_argument(parser)
    add_game_arguments(parser)
    add_pool_arguments(parser)


def add_measuring_arguments(parser: ArgumentParser, csv: str | None = None) -> None:
    """What `rate`, `compare`, `snapshots` and `exploit` share."""
    add_number(parser, "--seed", 0, "fixes every game")
    add_pickle_argument(parser)
    add_report_arguments(parser, csv)
    add_pool_arguments(parser)


def call_with_flags(function: Callable[..., T], args: Namespace, unit: str, **given: Any) -> T:
    """Each parameter that is not `given` gets the flag of its name. A bar shows the progress."""
    parameters = inspect.signature(function).parameters
    flags = {name: value for name, value in vars(args).items() if name in parameters}
    with stdout_to_stderr(), progress_bar(unit) as progress:
        return function(**flags | given, progress=progress)


def game_for_agents(args: Namespace, agents: Iterable[BatchAgent]) -> Game:
    """What the flags leave open comes from the game of the first trained agent."""
    return game_from(args, next((agent.home_game for agent in agents if agent.home_game), None))


@contextlib.contextmanager
def noting_how_to_resume(record: Path | None) -> Iterator[None]:
    """If the machine or the user stops the command, its last line says how to go on."""
    try:
        yield
    except (KeyboardInterrupt, MemoryError, OSError) as error:
        if record and record.is_file() and record.stat().st_size:
            error.add_note(f"Finished games are in {record}; add --resume to go on.")
        raise


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """Whatever agents print goes to stderr, even from C, so that results can be piped.

    It also returns to the working folder, which an agent may leave.
    """
    sys.stdout.flush()
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr), contextlib.chdir(os.curdir):
            yield
    finally:
        try:
            # What is still in a buffer would otherwise come out after the results.
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)
        finally:
            os.dup2(stdout, 1)
            os.close(stdout)


@contextlib.contextmanager
def progress_bar(unit: str = "games") -> Iterator[Callable[[int, int], None]]:
    """Shown on a terminal only, and gone afterwards."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:  # an older rich prints an empty line even for a disabled bar
        yield lambda done, total: None
        return
    count, time = progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    columns = progress.BarColumn(), count, unit, time
    with progress.Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def add_report_arguments(parser: ArgumentParser, csv: str | None = None) -> None:
    group = parser.add_argument_group("output")
    add_switch(group, "--json", _JSON_HELP)
    group.add_argument("--html", type=user_path, metavar="FILE", help="save a page with charts")
    if csv:  # its help text
        group.add_argument("--csv", type=user_path, metavar="FILE", help=csv)
    add_switch(group, "--overwrite", "replace an existing file")


def check_report_files(args: Namespace) -> None:
    """Refuse a file that cannot or must not be written, before the work is done."""
    files = _files(args)
    for flag, file in files.items():
        if file.suffix.lower() not in _SUFFIXES[flag]:  # so that a slip cannot replace a record
            endings = listed(_SUFFIXES[flag], "or")
            raise InputError(f"--{flag} takes a name that ends in {endings}, not {file}")
        if sum(file.resolve() == other.resolve() for other in files.values()) > 1:
            raise InputError(f"{file} is named twice; give each output a file of its own")
        if not file.parent.is_dir():
            raise InputError(f"cannot write {file}: name a file in a folder that exists")
        check_output(file, args.overwrite)


def deliver(
    args: Namespace,
    fields: Mapping[str, Any],
    report: "Report",
    **writers: Callable[[], str | bytes],
) -> None:
    """Save the files that the flags ask for, and print the result. `writers` are by flag."""
    writers["html"] = report.to_html
    try:
        for flag, file in _files(args).items():
            contents = writers[flag]()
            write_atomically(file, contents.encode() if isinstance(contents, str) else contents)
            say(f"Saved {file}")
    finally:  # a file that fails must not take the result with it
        if args.json:
            print(json.dumps(fields))
        else:
            report.print()


def _files(args: Namespace) -> dict[str, Path]:
    return {flag: file for flag in _SUFFIXES if (file := getattr(args, flag, None))}


def say(message: str) -> None:
    """Print on stderr. A message that cannot be shown must not change how a command ends."""
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr)
