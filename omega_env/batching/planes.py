"""Observations: a position as planes over the grid, from one player's point of view.

In order: a plane of stones for each colour, the observer's first and the rest in turn order;
the empty cells; the game's facts, each constant over the board; and the optional features.
Every plane is 0 off the board.
"""

import math

import numpy as np
from gymnasium import spaces

from omega_env.arrays import Array, Ints, Mask, Planes, Row, Rows
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel, scratch
from omega_env.compiling.simd import BLOCK, WORD, copy_block, spread
from omega_env.core import interface
from omega_env.core.flow import fill_mask
from omega_env.core.game import Game, Plane
from omega_env.core.row import (
    MAX_FACTS,
    MAX_PLAYERS,
    OFF_BOARD,
    PLAYER,
    colour_of,
    first_square,
    seat_after,
)
from omega_env.errors import true_or_false

_STAMP = 2 * BLOCK  # room for the planes of the stones, the empty cells and the facts
_STAMPS = (MAX_PLAYERS + 2) * _STAMP
_WORD_FACTS = WORD - 3
# Bytes 0 to 2 of a word compare the whole colour. The rest see only the sign of OFF_BOARD.
_TESTED_BITS = int.from_bytes(b"\xff" * 3 + b"\x80" * _WORD_FACTS, "little", signed=True)


@inlined
def _paint_words(squares: Row, own: int, facts: Planes, flat: Planes) -> None:
    """Two players and eight planes: a square is one little-endian word."""
    shown = 0x01_01_01
    for fact in range(_WORD_FACTS):
        shown |= (facts[fact] & 0xFF) << 8 * (3 + fact)
    spread(squares, _TESTED_BITS, own | (3 - own) << 8, shown, flat)


@helper
def _paint_stamps(rules: Rules, squares: Row, own: int, facts: Planes, flat: Planes) -> None:
    """Any planes: lay out a square of each colour once, and copy those over the grid."""
    players, depth = rules.players, len(flat) // len(squares)
    stamps = scratch(np.int8, _STAMPS)
    for index in range(_STAMPS):
        stamps[index] = 0
    for colour in range(players + 1):
        stamp = stamps[(colour - OFF_BOARD) * _STAMP :]
        stamp[seat_after(rules, colour - 1, players + 1 - own) if colour else players] = 1
        for fact in range(rules.facts):
            stamp[players + 1 + fact] = facts[fact]

    for square in range(len(squares)):
        start, at = (squares[square] - OFF_BOARD) * _STAMP, square * depth
        if depth <= BLOCK <= len(flat) - at:
            copy_block(stamps, start, flat, at)  # the next square overwrites the excess
        else:
            for plane in range(depth):
                flat[at + plane] = stamps[start + plane] if plane < _STAMP else 0


@inlined
def paint(rules: Rules, row: Row, observer: int, flat: Planes) -> None:
    """Fill one flattened observation, leaving any feature planes at 0."""
    facts = scratch(np.int8, MAX_FACTS)
    for fact in range(MAX_FACTS):
        facts[fact] = 0
    interface.describe(rules, row, observer, facts)
    squares, own = row[first_square(rules) :], colour_of(rules, row, observer)
    if rules.players == 2 and rules.facts == _WORD_FACTS and len(flat) == WORD * len(squares):
        _paint_words(squares, own, facts, flat)
    else:
        _paint_stamps(rules, squares, own, facts, flat)


@kernel
def _paint_games(rules: Rules, rows: Rows, observers: Ints, flat: Planes, masks: Mask) -> None:
    for game in range(len(rows)):
        paint(rules, rows[game], observers[game], flat[game])
        fill_mask(rules, rows[game], masks[game])


@kernel
def _paint_game(rules: Rules, row: Row, observer: int, flat: Planes) -> None:
    paint(rules, row, observer, flat)


@kernel
def _add_features(rules: Rules, rows: Rows, observers: Ints, planes: Planes) -> None:
    first = rules.players + 1 + rules.facts
    for game in range(len(rows)):
        interface.add_features(rules, rows[game], observers[game], planes[game], first)


class Observer:
    """Makes observations of one game, with or without `features`, as planes or `flat`."""

    def __init__(self, game: Game, features: bool = False, flat: bool = False) -> None:
        self.game = game
        self.features = true_or_false("features", features)
        self.flat = true_or_false("flat", flat)
        self.planes = (
            *(Plane(f"stones {seat}") for seat in range(game.players)),
            Plane("empty"),
            *game.fact_planes,
            *(game.feature_planes if features else ()),
        )
        self.shape = (*game.grid.shape, len(self.planes))
        self.size = math.prod(self.shape)
        self._scale = np.array([max(p.high, -p.low) for p in self.planes], np.float32)

    def make_space(self) -> spaces.Box:
        low = np.broadcast_to([plane.low for plane in self.planes], self.shape).astype(np.int8)
        high = np.broadcast_to([plane.high for plane in self.planes], self.shape).astype(np.int8)
        if self.flat:
            least, most = ((bound / self._scale).ravel() for bound in (low, high))
            return spaces.Box(least, most, dtype=np.float32)
        return spaces.Box(low, high, dtype=np.int8)

    def observe(self, rows: Rows, observers: Ints | None = None) -> tuple[Array, Mask]:
        """Observations for `observers` (by default the movers), and the movers' masks."""
        if observers is None:
            observers = rows[:, PLAYER].astype(np.int64)
        painted = np.empty((len(rows), self.size), np.int8)
        masks = np.empty((len(rows), self.game.actions), np.int8)
        self.fill(rows, observers, painted, masks)
        return self.present(painted), masks

    def fill(self, rows: Rows, observers: Ints, painted: Planes, masks: Mask) -> None:
        _paint_games(self.game.rules, rows, observers, painted, masks)
        if self.features:
            self.add_features(rows, observers, painted)

    def observe_one(self, row: Row, observer: int) -> Array:
        if self.features or self.flat:
            observation: Array = self.observe(row[None], np.array([observer], np.int64))[0][0]
            return observation
        painted = np.empty(self.size, np.int8)
        _paint_game(self.game.rules, row, observer, painted)
        return painted.reshape(self.shape)

    def add_features(self, rows: Rows, observers: Ints, painted: Planes) -> None:
        by_square = painted.reshape(len(rows), self.game.grid.squares, len(self.planes))
        _add_features(self.game.rules, rows, observers, by_square)

    def present(self, painted: Planes) -> Array:
        """Rows of painted bytes in the shape and type of the observation space."""
        planes = painted.reshape(len(painted), *self.shape)
        return (planes / self._scale).reshape(painted.shape) if self.flat else planes
