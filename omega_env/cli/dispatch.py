"""Finds the subcommand, runs it, and turns bad input into one line and an exit status."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import metadata
from typing import NoReturn

from omega_env.compiling.cache import compile_listeners
from omega_env.errors import InputError, MissingExtraError, unknown

_BAD_INPUT = 2
_INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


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
        subparser.set_defaults(run=module.run)
    return parser


def _announce_compiling() -> None:
    compile_listeners.remove(_announce_compiling)
    print("Compiling the game code. Later runs reuse it.", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if argv is None else argv
    if _announce_compiling not in compile_listeners:
        compile_listeners.append(_announce_compiling)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack "±" or a name
    try:
        parser = _make_parser(arguments)
        args = parser.parse_args(arguments)
        if "run" not in args:
            parser.print_help()
            return 0
        status = args.run(args) or 0
        sys.stdout.flush()  # here, where a closed pipe is handled
        return status
    except BrokenPipeError:
        # As with `omega replay ... | head`. Without this, Python complains again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, MissingExtraError, OSError) as error:
        print("omega: error:", " ".join(str(error).splitlines()), file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        print("omega: interrupted", file=sys.stderr)
        return _INTERRUPTED
