"""Small games solved outright, by working back from every final position.

It needs a game with `fixed_order`. Positions with the same cells occupied form a block, with a
byte for each way to colour those cells: the first colour's result, in halves of a win. Of the sets
of cells that the board's symmetries map onto each other, only the least has a block.

A set of cells has a bit for each cell. A colouring has a bit for each cell of its set, in order,
which is 1 for the second colour.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Row, Rows
from omega_env.core import flow, interface
from omega_env.core import row as slots
from omega_env.core.game import Game
from omega_env.core.position import Position
from omega_env.core.row import BOARD, FIRST_OWNER, NOBODY, PLAYER, WINNER, copy_row
from omega_env.jit import helper, inlined, kernel, scratch
from omega_env.jit.dispatch import Rules

_MOST_CELLS = 19
_MOST_BYTES = 32 * 2**20
_HALF_TABLE = 2 ** ((_MOST_CELLS + 1) // 2)


class _Order(NamedTuple):
    """What is the same in every game, by the number of stones before each step."""

    is_second_colour: Ints  # the stone
    is_second_owner: Ints  # the player who places it
    last_extra: int  # the most stones at which an extra action is offered, or -1


class _Tablebase(NamedTuple):
    symmetries: Ints
    least: Array  # by set: the least of its images
    symmetry: Array  # by set: the symmetry that gives that image
    start: Array  # by least set: where its block begins
    rank: Array  # by colouring: its place among those with as many bits set
    halves: Array


@functools.lru_cache(maxsize=64)
def fits(game: Game) -> bool:
    if not game.fixed_order or game.players != 2 or game.faces or game.cells > _MOST_CELLS:
        return False
    seconds = np.cumsum([0, *_order_of(game).is_second_colour]).tolist()
    positions = sum(
        math.comb(game.cells, stones) * math.comb(stones, second)
        for stones, second in enumerate(seconds)
    )
    return positions <= _MOST_BYTES * len(game.symmetries)


def action_values(game: Game, rows: Rows) -> Floats:
    """The mover's share of the win after each action, with best play; NaN where it is illegal."""
    games, actions, children = rows_after(game, rows)
    values = np.full((len(rows), game.actions), np.nan, np.float32)
    values[games, actions] = _shares(game, children, rows[games, PLAYER])
    return values


def rows_after(game: Game, rows: Rows) -> tuple[Ints, Ints, Rows]:
    """For every legal action in a game without dice: its row's index, itself, and the new row."""
    games, actions = np.ascontiguousarray(np.nonzero(flow.masks_of(game.rules, rows, game.actions)))
    children, unused_dice = rows[games], np.zeros((len(games), 1), np.uint64)
    flow.step_games(game.rules, children, unused_dice, np.arange(len(games)), actions)
    return games, actions, children


def _shares(game: Game, rows: Rows, players: Array) -> Array:
    halves = np.empty(len(rows), np.int8)
    boards = np.ascontiguousarray(rows[:, BOARD : BOARD + game.cells])
    _look_up(_table_of(game), boards, halves)
    shares, holders = halves / 2, rows[:, FIRST_OWNER].copy()

    # The table knows no extra actions, so search until they are past.
    stones = np.count_nonzero(boards, axis=1)
    early = (stones <= _order_of(game).last_extra) & (rows[:, slots.STATUS] < slots.FINISHED)
    if early.any():
        distinct, copies = np.unique(rows[early], axis=0, return_inverse=True)
        shares[early] = np.nanmax(action_values(game, distinct), axis=1)[copies.ravel()]
        holders[early] = rows[early, PLAYER]
    return np.where(holders == players, shares, 1 - shares)


@functools.lru_cache(maxsize=64)
def _order_of(game: Game) -> _Order:
    position, colours, owners, last_extra = Position(game), [], [], -1
    for cell in range(game.cells):
        if position.is_over:
            break
        if position.action_mask()[game.cells :].any():
            last_extra = cell
        owners.append(position.colour_of(position.player))
        colours.append(position.play(cell).board[cell])
    return _Order(np.array(colours, np.int64) - 1, np.array(owners, np.int64) - 1, last_extra)


@functools.lru_cache(maxsize=4)
def _table_of(game: Game) -> _Tablebase:
    order = _order_of(game)
    sets = np.arange(2**game.cells)
    counts = np.bitwise_count(sets)
    by_count = [np.flatnonzero(counts == count) for count in range(game.cells + 1)]
    rank = np.empty(len(sets), np.int32)
    for alike in by_count:
        rank[alike] = np.arange(len(alike))

    images = np.zeros((len(game.symmetries), 1), np.int32)
    for moved in game.symmetries.T[: game.cells]:
        images = np.hstack([images, images | (1 << moved[:, None]).astype(np.int32)])
    least = images.min(axis=0)

    layers, start, size = [], np.zeros(len(sets), np.int32), 0
    for stones, second in enumerate(np.cumsum([0, *order.is_second_colour]).tolist()):
        blocks = by_count[stones][least[by_count[stones]] == by_count[stones]]
        colourings = by_count[second][: math.comb(stones, second)]
        start[blocks] = size + len(colourings) * np.arange(len(blocks))
        size += len(colourings) * len(blocks)
        layers.append((blocks, colourings))

    symmetry = images.argmin(axis=0).astype(np.int8)
    table = _Tablebase(
        game.symmetries.copy(), least, symmetry, start, rank, np.empty(size, np.int8)
    )
    blocks, colourings = layers.pop()
    # For each colouring of a final set, an order in which the rules can fill its cells.
    colours = colourings[:, None] >> np.arange(len(order.is_second_colour)) & 1
    games = np.empty(colours.shape, np.uint8)
    games[:, np.argsort(order.is_second_colour)] = np.argsort(colours, axis=1)
    _score_finals(game.rules, table, blocks, games, game.start(), game.start())
    for stones, layer in reversed(list(enumerate(layers))):
        _work_back(game.rules, table, order, stones, *layer)
    return table


@inlined
def _count_bits(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@inlined
def _bit_of(table: _Tablebase, occupied: int, cell: int) -> int:
    """The bit that stands for a cell of this set in the colourings of its least image."""
    image = table.symmetries[table.symmetry[occupied], cell]
    return 1 << _count_bits(table.least[occupied] & (1 << image) - 1)


@kernel
def _look_up(table: _Tablebase, boards: Array, halves: Array) -> None:
    for index in range(len(boards)):
        board = boards[index]
        occupied = colouring = 0
        for cell in range(len(board)):
            occupied |= (board[cell] != 0) << cell
        for cell in range(len(board)):
            if board[cell] == 2:
                colouring |= _bit_of(table, occupied, cell)
        halves[index] = table.halves[table.start[table.least[occupied]] + table.rank[colouring]]


@inlined
def _list_cells(rules: Rules, occupied: int, cells: Array) -> None:
    count = 0
    for cell in range(rules.cells):
        cells[count] = cell
        count += occupied >> cell & 1


@kernel
def _score_finals(
    rules: Rules, table: _Tablebase, blocks: Ints, games: Array, start: Row, row: Row
) -> None:
    """Fill the last blocks by playing each of `games` on their cells."""
    cells = scratch(np.int64, _MOST_CELLS)
    for occupied in blocks:
        _list_cells(rules, occupied, cells)
        for index in range(len(games)):
            copy_row(start, row)
            for step in range(games.shape[1]):
                interface.play(rules, row, cells[games[index, step]])
            halves = 1 if row[WINNER] == NOBODY else 2 * (row[WINNER] == row[FIRST_OWNER])
            table.halves[table.start[occupied] + index] = halves


@helper
def _fill_unions(bits: Array, first: int, unions: Array) -> None:
    """Set `unions[n]` to `first` with those of `bits` that the bits of `n` select."""
    unions[0] = first
    for place in range(len(bits)):
        for below in range(1 << place):
            unions[(1 << place) + below] = unions[below] | bits[place]


@kernel
def _work_back(
    rules: Rules, table: _Tablebase, order: _Order, stones: int, blocks: Ints, colourings: Ints
) -> None:
    """Fill the blocks with this many stones from those with one more."""
    cells, bits = scratch(np.int64, _MOST_CELLS), scratch(np.uint32, _MOST_CELLS)
    low, high = scratch(np.uint32, _HALF_TABLE), scratch(np.uint32, _HALF_TABLE)
    split, minimises = stones // 2, order.is_second_owner[stones]
    for occupied in blocks:
        _list_cells(rules, occupied, cells)
        block = table.halves[table.start[occupied] :]
        for index in range(len(colourings)):
            block[index] = 2 * minimises
        for move in range(rules.cells):
            after = occupied | 1 << move
            if after == occupied:
                continue
            for place in range(stones):
                bits[place] = _bit_of(table, after, cells[place])
            # Two look-ups turn a colouring here into the one that the move leads to.
            placed = order.is_second_colour[stones] * _bit_of(table, after, move)
            _fill_unions(bits[:split], placed, low)
            _fill_unions(bits[split:stones], 0, high)
            children = table.halves[table.start[table.least[after]] :]
            for index in range(len(colourings)):
                colouring = colourings[index]
                moved = low[np.uint64(colouring & (1 << split) - 1)]
                moved |= high[np.uint64(colouring >> split)]
                child = children[np.uint32(table.rank[moved])]
                block[index] = min(block[index], child) if minimises else max(block[index], child)
