"""How generic compiled code calls the right game's functions at no cost.

Each game has a layout: the fields of its `rules` record, and its implementation of each
function in `interface.py`. The record's numba type names the game, so a kernel that takes
`rules` is compiled once for each game, with that game's functions built in.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numba.extending import overload

from omega_env.compiling.jit import F, inlined
from omega_env.compiling.numba_internals import OPTIONS, RulesRecord, RulesType
from omega_env.compiling.sources import digest, stamp_of

#: A `RulesRecord` in Python; in compiled code, a record whose fields read as attributes.
Rules: TypeAlias = Any

_layouts: dict[str, "RecordLayout"] = {}
_defaults: dict[str, Callable[..., Any]] = {}


class RecordLayout:
    def __init__(self, game: str, **fields: Any) -> None:
        self._game = game
        self._dtype = np.dtype(list(fields.items()), align=True)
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
    def _type(self) -> RulesType:
        return RulesType(self._game, digest(*sorted(self._stamps)), self._dtype)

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
