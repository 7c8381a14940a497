"""The `omega` command. Each subcommand is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import contextlib
import gc
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from importlib import metadata
from typing import NoReturn

from omega_env._utils.errors import InputError, MissingExtraError, unknown
from omega_env._utils.interrupts import sigterm_as_ctrl_c
from omega_env._utils.registry import import_registering
from omega_env._utils.text import printable
from omega_env.cli.arguments import add_flags_of_other_games, say
from omega_env.jit.cache import compile_listeners

_UNFINISHED = 1
_BAD_INPUT = 2
_INTERRUPTED = 130
_BROKEN_PIPE = 141
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # by default, a quarter of importing torch is collecting


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def _add_import_argument(parser: argparse.ArgumentParser) -> None:
    text = "first import this module, which holds your own game, network or agent; may be repeated"
    parser.add_argument("--import", action="append", dest="imports", metavar="MODULE", help=text)


def _make_parser(arguments: Sequence[str]) -> _Parser:
    # Commands are entry points, so that training can add its own. Their modules import
    # nothing heavy until they run.
    commands = {entry.name: entry for entry in metadata.entry_points(group="omega_env.commands")}
    if arguments and not arguments[0].startswith("-") and arguments[0] not in commands:
        raise unknown("command", arguments[0], commands)
    parser = _Parser(prog="omega", description="Train, rate, watch and play board-game agents.")
    parser.add_argument("--version", action="version", version=metadata.version("omega-env"))
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in arguments[:1] if arguments and arguments[0] in commands else commands:
        module = commands[name].load()
        summary = module.__doc__.splitlines()[0]
        subparser = subparsers.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(subparser)
        _add_import_argument(subparser)
        add_flags_of_other_games(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def _announce_compiling() -> None:
    compile_listeners.remove(_announce_compiling)
    say("Compiling code that no command has needed here before. It is kept for later runs.")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `omega` command with the words in `argv`, and return its exit status."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if _announce_compiling not in compile_listeners:
        compile_listeners.append(_announce_compiling)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack "±" or a name
    try:
        with sigterm_as_ctrl_c(), _logs_shown():
            status = _run(sys.argv[1:] if argv is None else argv)
        _flush_output()
        return status
    except BrokenPipeError as error:
        cause = f"a pipe was closed: {error}"
        return _stop(_BROKEN_PIPE, f"error: stopped unfinished, because {cause}", error)
    except (InputError, MissingExtraError, OSError) as error:
        return _stop(_BAD_INPUT, f"error: {error}", error)
    except MemoryError as error:
        return _stop(_UNFINISHED, f"error: out of memory. {error}", error)
    except KeyboardInterrupt as error:
        return _stop(_INTERRUPTED, "interrupted", error)


def _run(arguments: Sequence[str]) -> int:
    first = _Parser(prog="omega", add_help=False, allow_abbrev=False)
    _add_import_argument(first)  # which is obeyed first, since a game that it registers adds flags
    known, arguments = first.parse_known_args(arguments)
    for module in known.imports or ():
        import_registering(module)
    parser = _make_parser(arguments)
    args = parser.parse_args(arguments)
    if "run" not in args:
        parser.print_help()
        return 0
    try:
        return args.run(args) or 0
    except SystemExit as error:
        if isinstance(error.__context__, BrokenPipeError):  # rich answers one by exiting
            raise error.__context__ from None
        cause = f"an agent or another module called sys.exit({error.code!r})"
        return _stop(_UNFINISHED, f"error: stopped unfinished, because {cause}", error)


def _stop(status: int, message: str, error: BaseException) -> int:
    """Say why in one line. A command tells what it has kept by `error.add_note`."""
    if notes := getattr(error, "__notes__", ()):
        message = " ".join([message.rstrip(". ") + ".", *notes])
    say(printable(f"omega: {' '.join(message.splitlines())}".rstrip()))
    with contextlib.suppress(OSError):  # such as the full disk that is being reported
        _flush_output()
    return status


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up each time, since a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        label = f"omega: {record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        say(label + self.format(record))


@contextlib.contextmanager
def _logs_shown() -> Iterator[None]:
    handler = _Stderr()
    loggers = map(logging.getLogger, ("omega_env", "omega_training"))
    levels = {logger: logger.level for logger in loggers}
    for logger, level in levels.items():
        logger.addHandler(handler)
        logger.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.removeHandler(handler)
            logger.setLevel(level)


def _flush_output() -> None:
    """Drop what a reader that has left would have got, or Python would fail on the way out."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
