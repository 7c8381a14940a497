"""How generic compiled code calls the right game's functions at no cost.

Each game has a layout: the fields of its `rules` record, and its implementation of each
function in `interface.py`. The record's numba type stands for those implementations, so a kernel
that takes `rules` is compiled once for each layout, with that layout's functions built in.
"""

import copy
import functools
import os
from collections.abc import Callable
from types import FunctionType
from typing import Any, Self, TypeAlias, cast

import numpy as np
from numba.extending import overload

from omega_env._utils.errors import InputError, unknown
from omega_env.jit import F, inlined
from omega_env.jit.cache import compiled_functions, digest, digest_of, implementations
from omega_env.jit.numba_internals import OPTIONS, RulesRecord, RulesType

#: A `RulesRecord` in Python; in compiled code, a record whose fields read as attributes.
Rules: TypeAlias = Any

_Functions: TypeAlias = dict[str, Callable[..., Any]]

_declared: _Functions = {}
_defaults: _Functions = {}


class RecordLayout:
    def __init__(self, game: str, **fields: Any) -> None:
        self._game = game
        try:
            self._dtype = np.dtype(list(fields.items()), align=True)
        except (TypeError, ValueError) as error:
            raise InputError(f"each field of a layout needs a NumPy type: {error}") from error
        self.implementations: _Functions = {}
        self._has_travelled = False

    def implements(self, declared: Callable[..., Any]) -> Callable[[F], F]:
        """A decorator that makes a function this game's version of one in `interface.py`."""
        name = getattr(declared, "__name__", repr(declared))
        if _declared.get(name) is not declared:
            raise unknown("function of the interface", name, _declared)

        def register(function: F) -> F:
            self.implementations[name] = function
            return inlined(function)

        return register

    def copy(self) -> Self:
        """A layout with the same fields and functions, for a new version to replace some of."""
        twin = copy.copy(self)
        twin.implementations = dict(self.implementations)
        return twin

    def record(self, **values: Any) -> RulesRecord:
        """A record with these fields set. A short table fills the start of its field."""
        if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
            raise InputError(
                "the games exist only as compiled code, so they cannot run with "
                "NUMBA_DISABLE_JIT set; unset it (NUMBA_BOUNDSCHECK=1 helps with debugging)"
            )
        memory = np.zeros((), self._dtype)
        for name, value in values.items():
            if name not in (fields := self._dtype.names or ()):
                raise unknown(f"field of {self._game}'s layout", name, fields)
            try:
                memory[name][slice(len(value)) if np.ndim(value) else ...] = value
            except (TypeError, ValueError, IndexError, OverflowError) as error:
                raise InputError(
                    f"{self._game}'s layout cannot hold this {name!r}: {error}"
                ) from error
        return RulesRecord(memory, self._type())

    def _type(self) -> RulesType:
        for name in sorted(_declared.keys() - _defaults.keys() - self.implementations.keys()):
            raise InputError(
                f"{self._game} lacks interface.{name}; "
                f"supply it with @LAYOUT.implements(interface.{name})"
            )
        if self._has_travelled:
            _compile_again(*self.implementations.values())
        functions = _defaults | self.implementations
        stamp = digest([*functions], digest_of(*functions.values()), self._dtype.descr)
        rules_type = _rules_type(self._game, stamp, self._dtype)
        implementations[rules_type.name] = functions
        return rules_type

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _has_travelled=True)


_rules_type = functools.cache(RulesType)


def _compile_again(*functions: Callable[..., Any]) -> None:
    """A notebook's or a script's helpers reach a worker as plain functions, unknown to numba."""
    seen, pending = set(functions), list(functions)
    while pending:
        function = pending.pop()
        if function.__module__ == "__main__" and function not in compiled_functions:
            inlined(function)
            used = (function.__globals__.get(name) for name in function.__code__.co_names)
            found = {one for one in used if isinstance(one, FunctionType)} - seen
            seen |= found
            pending += found


def optional(declared: F) -> F:
    """Like `per_game`, with the declared body as the version for a game that has none."""
    return per_game(as_default(declared))


def as_default(function: F) -> F:
    """Supply, from another module, the default of the `optional` function with this name."""
    _defaults[function.__name__] = function
    return function


def has_own(rules: RulesRecord, declared: Callable[..., Any]) -> bool:
    """Whether a game has its own version of an `optional` function."""
    return implementations[rules.type_name][declared.__name__] is not _defaults[declared.__name__]


def per_game(declared: F) -> F:
    """Declare a function whose first argument, `rules`, selects the game that implements it."""

    @functools.wraps(declared)
    def in_python(rules: RulesRecord, *arguments: Any) -> Any:
        return implementations[rules.type_name][declared.__name__](rules, *arguments)

    @functools.wraps(declared)
    def select(rules: RulesType, *arguments: Any) -> Callable[..., Any]:
        return implementations[rules.name][declared.__name__]

    overload(in_python, jit_options={"forceinline": True, **OPTIONS}, strict=False)(select)
    _declared[declared.__name__] = in_python
    return cast(F, in_python)
