"""What `eval` and `arena` share: their flags, their game and their progress bar."""

import argparse
import contextlib
import ctypes
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from omega_env.agents.built_in import AGENTS, BUILT_IN
from omega_env.agents.protocol import BatchAgent
from omega_env.cli.game_arguments import add_game_arguments, game_from
from omega_env.cli.pool_arguments import add_pool_arguments
from omega_env.core.game import Game
from omega_env.networks.experts import EXPERTS

_UNVERSIONED = [name for name in BUILT_IN if name not in EXPERTS.values()]
AGENT_HELP = (
    ", ".join(f"{name} ({AGENTS[name].summary})" for name in _UNVERSIONED)
    + ", a run folder, a checkpoint, an .onnx or .zip file, or python:module:name. "
    "NAME:N searches with N simulations"
)


def user_path(text: str) -> Path:
    """A shell leaves the `~` in `--out=~/arena` as it is."""
    return Path(os.path.expanduser(text))


def add_pickle_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-pickle", action="store_true", help="load .zip agents, which can run any code"
    )


def add_variety_arguments(parser: argparse.ArgumentParser, default_seed: int | None = 0) -> None:
    parser.add_argument(
        "--seed", type=int, default=default_seed, help="fixes every game (default: 0)"
    )
    parser.add_argument(
        "--opening",
        type=int,
        metavar="MOVES",
        help="random moves that start each game (default: up to 4, and none with dice)",
    )


def add_match_arguments(parser: argparse.ArgumentParser) -> None:
    add_variety_arguments(parser)
    parser.add_argument("--resume", action="store_true", help="continue or extend the record")
    parser.add_argument("--json", action="store_true", help="print one JSON object, not tables")
    add_pickle_argument(parser)
    add_game_arguments(parser)
    add_pool_arguments(parser)


def match_options(args: argparse.Namespace) -> dict[str, Any]:
    """The flags that `play_arena` takes under the same names."""
    names = ("games", "seed", "opening", "resume", "workers", "ray")
    return {name: getattr(args, name) for name in names}


def game_for_agents(args: argparse.Namespace, agents: Iterable[BatchAgent]) -> Game:
    """What the flags leave open comes from the game of the first trained agent."""
    return game_from(args, next((agent.home_game for agent in agents if agent.home_game), None))


@contextlib.contextmanager
def telling_what_is_kept(record: Path | None) -> Iterator[None]:
    """If the machine or the user stops the command, its last line says how to go on."""
    try:
        yield
    except (KeyboardInterrupt, MemoryError, OSError) as error:
        if record and record.is_file() and record.stat().st_size:
            error.add_note(f"Finished games are in {record}; add --resume to go on.")
        raise


@contextlib.contextmanager
def stdout_kept_clean() -> Iterator[None]:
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
    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        unit,
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
