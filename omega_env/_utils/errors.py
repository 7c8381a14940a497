"""The errors that bad input raises, and the checks that raise them."""

import difflib
import importlib
import math
import numbers
from collections.abc import Collection
from types import ModuleType
from typing import Any, cast

import numpy as np


class InputError(ValueError):
    """An option, name or file that cannot be used. The message names the cause."""


class IllegalActionError(InputError):
    """An action that the rules forbid. Nothing was changed."""


class AgentFailedError(InputError):
    """An agent forfeited every game, so there is nothing to measure."""


class MissingExtraError(ImportError):
    """An optional dependency is absent. The message says how to install it."""


def unknown(kind: str, name: object, known: Collection[str]) -> InputError:
    """An error for a name that is not among `known`, suggesting the nearest."""
    nearest = difflib.get_close_matches(str(name).lower(), list(known), n=1)
    hint = f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(known)}"
    return InputError(f"unknown {kind} {name!r}; {hint}")


def one_of(kind: str, name: object, known: Collection[str]) -> str:
    if not isinstance(name, str) or name not in known:
        raise unknown(kind, name, known)
    return name


def whole_number(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int from `low` to `high`, or else an `InputError` about `name`."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    span = f"of at least {low}" if high is None else f"from {low} to {high:,}"
    raise InputError(f"{name} must be a whole number {span}, not {value!r}")


def real_number(name: str, value: object, low: float, high: float = math.inf) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number: Any = value
        if low <= number <= min(high, np.finfo(float).max.item()):
            return float(number)
    span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
    raise InputError(f"{name} must be a number {span}, not {value!r}")


class WholeNumber:
    """An attribute that refuses anything but a whole number from `low` to `high`."""

    def __init__(self, low: int, high: int) -> None:
        self._low, self._high = low, high

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> int:
        return cast(int, self if instance is None else instance.__dict__[self._name])

    def __set__(self, instance: object, value: int) -> None:
        instance.__dict__[self._name] = whole_number(self._name, value, self._low, self._high)


def as_array(name: str, values: object) -> np.ndarray[Any, Any]:
    try:
        return np.asarray(values)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array: {error}") from error


def true_or_false(name: str, value: object) -> bool:
    if not isinstance(value, numbers.Integral | np.bool_) or value not in (True, False):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def refuse_newer(what: str, version: int, newest: int) -> None:
    """For a file from a later release. `what` leads up to the version, as in "it has format"."""
    if version > newest:
        raise InputError(
            f"{what} {version}, and this release reads up to {newest}; upgrade omega-env"
        )


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that needs an optional extra, or say how to get the extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"this needs {error.name}, which comes with the {extra!r} extra: "
            f"in a clone of omega-env, run pip install '.[{extra}]'"
        ) from error
