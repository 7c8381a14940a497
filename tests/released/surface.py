"""A name's signatures as plain values, in the form that `a798c75.json` stores them."""

import importlib
import inspect


def parameters_of(function):
    """Name, kind and default of each parameter. A default that is an object counts as `...`."""

    def default_of(parameter):
        if parameter.default is parameter.empty:
            return None
        is_plain = isinstance(parameter.default, str | int | float | tuple | None)
        return repr(parameter.default) if is_plain else "..."

    parameters = inspect.signature(function).parameters.values()
    return [[one.name, one.kind.name, default_of(one)] for one in parameters]


def find(path):
    module, _, name = path.partition(":")
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    return found


def flags_of(command):
    """The flags of a command, and the names of its positional arguments."""
    from omega_env.cli.dispatch import _make_parser

    parser = _make_parser([command])._subparsers._group_actions[0].choices[command]
    return sorted(name for one in parser._actions for name in one.option_strings or [one.dest])
