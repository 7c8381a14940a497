"""How generic compiled code calls the right game's functions at no cost.

Each game has a `Layout`: the fields of its `rules` record, and its implementation of each
function in `interface.py`. The record's numba type names the game, so a kernel that takes
`rules` is compiled once for each game, with that game's functions built in.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba.core import types
from numba.extending import NativeValue, models, overload, register_model, unbox
from numba.np.numpy_support import from_dtype

from omega_env.core.jit import OPTIONS, F, inlined
from omega_env.core.kernel_cache import digest, stamp_of
from omega_env.core.row import MAX_ACTIONS

#: A `RulesRecord` in Python; in compiled code, a record whose fields read as attributes.
Rules: TypeAlias = Any

_COMMON_FIELDS = {
    "players": np.int64,
    "cells": np.int64,
    "actions": np.int64,
    "squares": np.int64,  # rows times columns of the grid that holds the cells
    "facts": np.int64,  # how many planes `describe` fills
    "faces": np.int64,  # of the die; 0 in a game without chance
    "square_of": (np.uint16, MAX_ACTIONS),
}
_layouts: dict[str, "Layout"] = {}
_defaults: dict[str, Callable[..., Any]] = {}


class _RulesType(types.Record):
    def __init__(self, game: str, stamp: str, dtype: np.dtype[Any]) -> None:
        plain = from_dtype(dtype)
        fields = [(name, field._asdict()) for name, field in plain.fields.items()]
        super().__init__(fields, plain.size, plain.aligned)
        self.game = game
        # The stamp makes an edit to the game miss the cache of every generic kernel.
        self.name = f"Rules_{game}_{stamp}"

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        # numba's default is a per-process counter, which lets cached games share a symbol.
        return self.name, ()


def _unbox_rules(rules_type: _RulesType, record: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(record, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(c.builder.bitcast(pointer, c.context.get_value_type(rules_type)))


register_model(_RulesType)(models.RecordModel)
unbox(_RulesType)(_unbox_rules)


class RulesRecord:
    """The constants of one configured game, passed to compiled code as a single pointer."""

    __slots__ = ("_memory", "_numba_type_", "address")

    def __init__(self, memory: np.ndarray[Any, Any], numba_type: _RulesType) -> None:
        self._memory = memory
        self._numba_type_ = numba_type
        self.address = memory.ctypes.data


class Layout:
    def __init__(self, game: str, **fields: Any) -> None:
        self._game = game
        self._dtype = np.dtype(list({**_COMMON_FIELDS, **fields}.items()), align=True)
        self.implementations: dict[str, Callable[..., Any]] = {}
        self._stamps: set[str] = set()
        _layouts[game] = self

    def implements(self, declared: Callable[..., Any]) -> Callable[[F], F]:
        """Mark a function as this game's version of one declared in `interface.py`."""

        def register(function: F) -> F:
            self.implementations[declared.__name__] = function
            self._stamps.add(stamp_of(function))
            return inlined(function)

        return register

    @functools.cached_property
    def _type(self) -> _RulesType:
        return _RulesType(self._game, digest(*sorted(self._stamps)), self._dtype)

    def record(self, **values: Any) -> RulesRecord:
        """A record with these fields set. A short table fills the start of its field."""
        memory = np.zeros((), self._dtype)
        for name, value in values.items():
            if np.ndim(value):
                memory[name][: len(value)] = value
            else:
                memory[name] = value
        return RulesRecord(memory, self._type)


def optional(declared: F) -> F:
    """Like `per_game`, with the declared body as the version for a game that has none."""
    _defaults[declared.__name__] = declared
    return per_game(declared)


def per_game(declared: F) -> F:
    """Declare a function whose first argument, `rules`, selects the game that implements it."""

    def select(rules: Any, *arguments: Any) -> Callable[..., Any]:
        implementations = _defaults | _layouts[rules.game].implementations
        if declared.__name__ not in implementations:
            raise NotImplementedError(f"{rules.game} lacks interface.{declared.__name__}")
        return implementations[declared.__name__]

    select = functools.wraps(declared)(select)
    overload(declared, jit_options={"forceinline": True, **OPTIONS}, strict=False)(select)
    return declared
