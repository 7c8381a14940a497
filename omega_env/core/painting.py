"""The plain and the feature planes of a position, from one player's point of view.

In order: a plane of stones for each colour, the observer's first and the rest in turn order;
the empty cells; the game's facts, each constant over the board; and the optional features.
Every plane is 0 off the board.
"""

import numpy as np

from omega_env._utils.arrays import Ints, Planes, Row, Rows
from omega_env.core import interface
from omega_env.core import row as slots
from omega_env.core.game import Game, Plane
from omega_env.core.row import MAX_FACTS, MAX_PLAYERS, colour_of, first_square, seat_after
from omega_env.jit import helper, inlined, kernel, scratch
from omega_env.jit.dispatch import Rules
from omega_env.jit.vectors import BLOCK, WORD, copy_block, spread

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
        stamp = stamps[(colour - slots.OFF_BOARD) * _STAMP :]
        stamp[seat_after(rules, colour - 1, players + 1 - own) if colour else players] = 1
        for fact in range(rules.facts):
            stamp[players + 1 + fact] = facts[fact]

    for square in range(len(squares)):
        start, at = (squares[square] - slots.OFF_BOARD) * _STAMP, square * depth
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


paint_game = kernel(paint)


@kernel
def _paint_games(rules: Rules, rows: Rows, observers: Ints, flat: Planes) -> None:
    for game in range(len(rows)):
        paint(rules, rows[game], observers[game], flat[game])


@kernel
def _add_features(rules: Rules, rows: Rows, observers: Ints, planes: Planes) -> None:
    first = rules.players + 1 + rules.facts
    for game in range(len(rows)):
        interface.add_features(rules, rows[game], observers[game], planes[game], first)


def planes_of(game: Game, features: bool) -> tuple[Plane, ...]:
    return (
        *(Plane(f"stones {seat}") for seat in range(game.players)),
        Plane("empty"),
        *game.fact_planes,
        *(game.feature_planes if features else ()),
    )


def paint_into(game: Game, rows: Rows, observers: Ints, out: Planes) -> None:
    """Fill a contiguous (games, height, width, planes), with the features if it has room."""
    squares, depth = game.grid.squares, out.shape[-1]
    _paint_games(game.rules, rows, observers, out.reshape(len(rows), squares * depth))
    if depth > game.players + 1 + len(game.fact_planes):
        _add_features(game.rules, rows, observers, out.reshape(len(rows), squares, depth))


def painted(game: Game, rows: Rows, observers: Ints, features: bool) -> Planes:
    """A new array of shape (games, height, width, planes)."""
    depth = game.players + 1 + len(game.fact_planes) + features * len(game.feature_planes)
    out = np.empty((len(rows), *game.grid.shape, depth), np.int8)
    paint_into(game, rows, observers, out)
    return out
