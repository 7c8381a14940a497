"""Sets of planes by name, and the observer that makes observations of them."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from omega_env._utils.arrays import Array, Ints, Mask, Planes, Row, Rows
from omega_env._utils.errors import InputError, true_or_false
from omega_env._utils.registry import Registry
from omega_env.batching.checks import returned_array
from omega_env.batching.positions import Positions, positions_of, rows_of
from omega_env.core.flow import masks_of
from omega_env.core.game import Game, Plane
from omega_env.core.painting import paint_game, paint_into, planes_of
from omega_env.core.row import PLAYER

PLAIN = "plain"
FEATURES = "features"
MAX_PLANES = 1024


class _PlaneSet(NamedTuple):
    function: Callable[..., Any]
    planes: Sequence[Plane] | Callable[[Game], Sequence[Plane]]
    extends: str | None
    in_place: bool


PLANE_SETS = Registry[_PlaneSet]("set of planes", "omega_env.register_planes")


def register_planes(
    name: str,
    function: Callable[..., Any],
    planes: Sequence[Plane] | Callable[[Game], Sequence[Plane]],
    *,
    extends: str | None = PLAIN,
    in_place: bool = False,
) -> None:
    """Add planes that every environment, batch and training config takes as `planes=name`.

    Args:
        function: `function(positions, observers)` takes `Positions`, even of games that are over,
            and the (N,) players who observe them. It returns whole numbers, either by cell as
            (N, cells, C) or on the grid as (N, height, width, C).
        planes: A `Plane` for each of the C, or a function from the game to these.
        extends: The registered planes that come first, or None for an observation of its own.
        in_place: For compiled code, which several threads may call at once, and nothing checks.
            `function(positions, observers, out)` then fills the int8 grid `out`.
    """
    if not callable(function):
        raise InputError(f"the planes {name!r} must be a function of positions, not {function!r}")
    if extends is not None:
        PLANE_SETS[extends]
    described = planes if callable(planes) else _checked_planes(name, planes)
    entry = _PlaneSet(function, described, extends, true_or_false("in_place", in_place))
    PLANE_SETS.add(name, entry, function)


def _checked_planes(name: str, planes: object) -> tuple[Plane, ...]:
    listed = tuple(planes) if isinstance(planes, Sequence) else ()
    if not 0 < len(listed) <= MAX_PLANES or not all(isinstance(one, Plane) for one in listed):
        raise InputError(
            f"describe the planes {name!r} with a list of 1 to {MAX_PLANES:,} omega_env.Plane"
        )
    int8 = range(-128, 128)
    for plane in listed:
        if plane.low not in int8 or plane.high not in int8 or plane.low > plane.high:
            raise InputError(f"{plane} of {name!r} needs whole bounds in order, from -128 to 127")
    return listed


class Observer:
    """Makes one game's observations. `features=True` is short for `planes="features"`."""

    def __init__(
        self, game: Game, features: bool = False, flat: bool = False, planes: str | None = None
    ) -> None:
        if true_or_false("features", features) and planes not in (None, FEATURES):
            raise InputError(
                f"features=True means planes={FEATURES!r}; leave it out for {planes!r}"
            )
        self.game = game
        self.name = (FEATURES if features else PLAIN) if planes is None else planes
        self.flat = true_or_false("flat", flat)
        self._set = PLANE_SETS[self.name]
        self._base = observer_for(game, self._set.extends) if self._set.extends else None
        own = self._set.planes
        self._own = _checked_planes(self.name, own(game) if callable(own) else own)
        self.planes: tuple[Plane, ...] = (*(self._base.planes if self._base else ()), *self._own)
        #: The names of the sets that these planes are made of, in order.
        self.sets: tuple[str, ...] = (*(self._base.sets if self._base else ()), self.name)
        self.shape = (*game.grid.shape, len(self.planes))
        self.size = math.prod(self.shape)
        self.bytes = self.size * (5 if self.flat else 1)  # needed to make one observation
        self.is_plain = self.name == PLAIN
        #: A user's ordinary function is called from the caller's thread alone.
        self.suits_threads = all(PLANE_SETS[name].in_place for name in self.sets)
        self._low, self._high = np.array([(p.low, p.high) for p in self.planes], np.int8).T
        self._scale = np.array([max(p.high, -p.low, 1) for p in self.planes], np.float32)

    def make_space(self) -> spaces.Box:
        low, high = (np.broadcast_to(one, self.shape).copy() for one in (self._low, self._high))
        if self.flat:
            least, most = ((bound / self._scale).ravel() for bound in (low, high))
            return spaces.Box(least, most, dtype=np.float32)
        return spaces.Box(low, high, dtype=np.int8)

    def observe(self, rows: Rows, observers: Ints | None = None) -> tuple[Array, Mask]:
        """Observations for `observers` (by default the movers), and the movers' masks."""
        masks = masks_of(self.game.rules, rows, self.game.actions)
        return self.observations(rows, observers), masks

    def observations(self, rows: Rows, observers: Ints | None = None) -> Array:
        if observers is None:
            observers = rows[:, PLAYER].astype(np.int64)
        painted = np.empty((len(rows), *self.shape), np.int8)
        self.fill(rows, observers, painted)
        return self.present(painted)

    def observe_one(self, row: Row, observer: int) -> Array:
        if self.flat or not self.is_plain:
            observation: Array = self.observations(row[None], np.array([observer], np.int64))[0]
            return observation
        painted = np.empty(self.size, np.int8)
        paint_game(self.game.rules, row, observer, painted)
        return painted.reshape(self.shape)

    def fill(self, rows: Rows, observers: Ints, painted: Planes) -> None:
        """Write into a contiguous int8 array that has `size` elements for each row."""
        out = painted.reshape(len(rows), *self.shape)
        if self._base:
            first = len(self._base.planes)
            out[..., :first] = self._base.observations(rows, observers)
            out = out[..., first:]
        if self._set.in_place:
            self._set.function(positions_of(self.game, rows), observers, out)
        elif len(rows):
            returned = self._set.function(positions_of(self.game, rows.copy()), observers.copy())
            self._lay_out(returned_array(f"the planes {self.name!r}", returned), out)

    def _lay_out(self, values: Array, out: Planes) -> None:
        by_cell = len(out), self.game.cells, len(self._own)
        if values.shape not in (by_cell, out.shape):
            raise InputError(
                f"the planes {self.name!r} returned shape {values.shape}; "
                f"return {by_cell} by cell, or {out.shape} on the grid"
            )
        if values.shape == by_cell:
            on_grid = np.zeros((len(out), self.game.grid.squares, len(self._own)), values.dtype)
            on_grid[:, self.game.grid.square_of] = values
            values = on_grid.reshape(out.shape)
        low, high = self._low[-len(self._own) :], self._high[-len(self._own) :]
        fits = (low <= values) & (values <= high)
        if values.dtype.kind == "f":
            fits &= values == np.rint(values)
        if not fits.all():
            place = tuple(np.argwhere(~fits)[0])
            plane = self._own[place[-1]]
            raise InputError(
                f"the planes {self.name!r} hold {values[place]} in {plane.name!r}, which takes "
                f"whole numbers from {plane.low} to {plane.high}; scale the values or widen it"
            )
        out[...] = values

    def present(self, painted: Planes) -> Array:
        """Rows of painted bytes in the shape and type of the observation space."""
        planes = painted.reshape(len(painted), *self.shape)
        return (planes / self._scale).reshape(len(painted), self.size) if self.flat else planes

    def __reduce__(self) -> tuple[Any, ...]:
        return Observer, (self.game, False, self.flat, self.name)


@functools.lru_cache(maxsize=64)
def observer_for(game: Game, planes: str) -> Observer:
    """A shared observer, for callers that meet their game anew at each call."""
    return Observer(game, planes=planes)


PLANE_SETS.watch(lambda _: observer_for.cache_clear())  # planes may be registered anew


def _paint(positions: Positions, observers: Ints, out: Planes) -> None:
    paint_into(positions.game, rows_of(positions), observers, out)


register_planes(PLAIN, _paint, lambda game: planes_of(game, False), extends=None, in_place=True)
register_planes(FEATURES, _paint, lambda game: planes_of(game, True), extends=None, in_place=True)
