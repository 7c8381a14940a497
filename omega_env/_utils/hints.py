"""Commands that messages offer, ready to be pasted into a shell."""

import os
import shlex
import sys
from pathlib import Path

from omega_env._utils.registry import Registrations


def command_hint(*arguments: str | int | os.PathLike[str]) -> str:
    """An `omega` command, quoted for cmd.exe on Windows and for a POSIX shell elsewhere.

    It repeats this command's `--import` flags, which the next one will need as well.
    """
    imports = [word for module in Registrations.here().modules for word in ("--import", module)]
    words = ["omega", *map(_word, arguments), *imports]
    if sys.platform != "win32":
        return shlex.join(words)
    import mslex

    return mslex.join(words)


def _word(argument: str | int | os.PathLike[str]) -> str:
    """A path gets `./` where it could pass for a built-in agent, a preset or a flag."""
    if not isinstance(argument, os.PathLike):
        return str(argument)
    path = Path(argument)
    is_unclear = len(path.parts) == 1 or str(path).startswith(("-", "~", "python:"))
    return os.path.join(os.curdir, path) if is_unclear else str(path)
