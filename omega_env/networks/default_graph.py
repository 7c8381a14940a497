"""The graph of a game that describes none of its own. Every cell is a node.

The features are what board games commonly turn on: the result of each move, lines of stones, and
ways across the board. Stored networks read them, so they never change.
"""

import numpy as np

from omega_env._utils.arrays import Array, Planes, Row
from omega_env.core import graph, interface
from omega_env.core.flow import allows
from omega_env.core.game import Game
from omega_env.core.graph import LIMIT, ONE, Features, clipped
from omega_env.core.row import (
    BOARD,
    MAX_ACTIONS,
    MAX_FACTS,
    MAX_PLAYERS,
    MAX_ROW,
    NOBODY,
    PLAYER,
    WINNER,
    colour_of,
    copy_row,
    count_cells,
)
from omega_env.jit import helper, inlined, scratch
from omega_env.jit.dispatch import Rules, default_of

_OF_THE_CELL = Features()
_IS_CELL = _OF_THE_CELL.add("cell")
_IS_EMPTY = _OF_THE_CELL.add("empty")
_IS_LEGAL = _OF_THE_CELL.add("legal")
_WINS = _OF_THE_CELL.add("wins at once")
_LOSES = _OF_THE_CELL.add("loses at once")
_EMPTY_NEIGHBOURS = _OF_THE_CELL.add("empty neighbours")
_NEAR_EDGE = _OF_THE_CELL.add_each(("near the top or bottom", "near a side"))

_OF_A_COLOUR = Features()
_STONE = _OF_A_COLOUR.add("stone")
_NEIGHBOURS = _OF_A_COLOUR.add("neighbours")
_GAIN = _OF_A_COLOUR.add("gain")  # in the colour's standing, if the mover takes the cell
_LINE = _OF_A_COLOUR.add("longest line")
_SHORT_WAY = _OF_A_COLOUR.add_each(("shortness of the way down", "shortness of the way across"))
_BEST_WAY = _OF_A_COLOUR.add_each(("on a shortest way down", "on a shortest way across"))

_OF_THE_BOARD = Features()
_CONSTANT = _OF_THE_BOARD.add("one")
_EMPTY_SHARE = _OF_THE_BOARD.add("share of empty cells")

#: What the planes called `actions` add at the cell which an extra action would fill.
OF_AN_ACTION = Features()
ACTION_NUMBER = OF_AN_ACTION.add("number of the extra action that fills it")  # from 1
_IS_FILLED = OF_AN_ACTION.add("an extra action fills it")
_ACTION_WINS = OF_AN_ACTION.add("that action wins at once")
_ACTION_LOSES = OF_AN_ACTION.add("that action loses, or lets the next mover win at once")
_ACTION_GAIN = OF_AN_ACTION.add("that action's gain for the mover")

_CELL_PLANES, _COLOUR_PLANES = len(_OF_THE_CELL.names), len(_OF_A_COLOUR.names)
_BOARD_PLANES = len(_OF_THE_BOARD.names)
_DOWN, _ACROSS = 0, 1
_BLOCKED = 1000  # more stones than any way needs
_BY_CELL = MAX_ACTIONS + 1  # with the entry that stands for no neighbour
_BY_COLOUR = MAX_PLAYERS + 1


def default_graph(game: Game) -> graph.Graph:
    colours = range(1, game.players + 1)
    return graph.Graph(
        cell_features=(*_OF_THE_CELL.names, *_OF_A_COLOUR.for_each_colour(game.players)),
        step_features=tuple(f"mover has colour {colour}" for colour in colours),
        position_features=(
            *(f"standing {colour}" for colour in colours),
            *_OF_THE_BOARD.names,
            *(f"{plane.name}, for the mover" for plane in game.fact_planes),
        ),
        offsets=game.neighbour_offsets,
    )


@inlined
def _squashed(value: float) -> int:
    """A byte for a number of any size, in which 1 is about `ONE`."""
    return clipped(round(LIMIT * value / (abs(value) + 3)))


@inlined
def _first_plane(colour: int) -> int:
    return _CELL_PLANES + (colour - 1) * _COLOUR_PLANES


@inlined
def _from_edges(rules: Rules, cell: int, axis: int) -> tuple[int, int]:
    """The cell's distance from the top and the bottom, or from the left and the right."""
    row, column = divmod(np.int64(rules.square_of[cell]), rules.grid_columns)
    if axis == _DOWN:
        return int(row), rules.squares // rules.grid_columns - 1 - row
    return int(column), rules.grid_columns - 1 - column


@inlined
def _run_of(rules: Rules, board: Row, cell: int, link: int, colour: int) -> int:
    """How many stones of the colour follow the cell in one direction."""
    length, ahead = 0, rules.graph_links[cell, link]
    while board[ahead] == colour:
        length, ahead = length + 1, rules.graph_links[ahead, link]
    return length


@helper
def _describe_surroundings(rules: Rules, board: Row, cell: int, planes: Planes) -> None:
    out, links = planes[rules.square_of[cell]], rules.graph_degree
    out[_IS_CELL], out[_IS_EMPTY] = ONE, ONE * (board[cell] == 0)
    for axis in (_DOWN, _ACROSS):
        out[_NEAR_EDGE + axis] = ONE // (1 + min(_from_edges(rules, cell, axis)))
    for link in range(links):
        out[_EMPTY_NEIGHBOURS] += ONE // 4 * (board[rules.graph_links[cell, link]] == 0)
    for colour in range(1, rules.players + 1):
        neighbours = line = 0
        for link in range(links // 2):
            one_way = _run_of(rules, board, cell, link, colour)
            other_way = _run_of(rules, board, cell, links - 1 - link, colour)
            neighbours += (one_way > 0) + (other_way > 0)
            line = max(line, one_way + other_way)
        out = planes[rules.square_of[cell], _first_plane(colour) :]
        out[_STONE] = ONE * (board[cell] == colour)
        out[_NEIGHBOURS], out[_LINE] = clipped(neighbours * ONE // 2), clipped(line * ONE // 2)


@helper
def _describe_moves(rules: Rules, row: Row, standings: Array, planes: Planes) -> None:
    after, new_standings = scratch(np.int16, MAX_ROW)[: len(row)], scratch(np.float64, _BY_COLOUR)
    for cell in range(rules.cells):
        if allows(rules, row, cell):
            copy_row(row, after)
            interface.play(rules, after, cell)
            interface.standings(rules, after, new_standings)
            out = planes[rules.square_of[cell]]
            out[_IS_LEGAL] = ONE
            if after[WINNER] != NOBODY:
                out[_WINS if after[WINNER] == row[PLAYER] else _LOSES] = ONE
            for colour in range(1, rules.players + 1):
                gain = new_standings[colour] - standings[colour]
                out[_first_plane(colour) + _GAIN] = _squashed(gain)


@helper
def _stones_to_edge(rules: Rules, costs: Array, axis: int, edge: int, stones: Array) -> None:
    """Write the least sum of `costs` along a way from each cell to one of the axis's two edges."""
    for cell in range(rules.cells):
        stones[cell] = costs[cell] if _from_edges(rules, cell, axis)[edge] == 0 else _BLOCKED
    stones[rules.cells] = _BLOCKED
    has_changed, backwards = True, edge == 1
    while has_changed:  # sweeps in turn forwards and backwards, which few boards need many of
        has_changed = False
        for index in range(rules.cells):
            cell = rules.cells - 1 - index if backwards else index
            least = _BLOCKED
            for link in range(rules.graph_degree):
                least = min(least, stones[rules.graph_links[cell, link]])
            if least + costs[cell] < stones[cell]:
                stones[cell], has_changed = least + costs[cell], True
        backwards = not backwards


@helper
def _describe_ways(rules: Rules, board: Row, colour: int, axis: int, planes: Planes) -> None:
    """A way joins two opposite edges, and is as long as the number of stones that it lacks."""
    costs, lengths = scratch(np.int16, _BY_CELL), scratch(np.int16, _BY_CELL)
    onwards = scratch(np.int16, _BY_CELL)
    for cell in range(rules.cells):
        costs[cell] = 0 if board[cell] == colour else 1 if board[cell] == 0 else _BLOCKED
    _stones_to_edge(rules, costs, axis, 0, lengths)
    _stones_to_edge(rules, costs, axis, 1, onwards)
    shortest = _BLOCKED
    for cell in range(rules.cells):
        lengths[cell] += onwards[cell] - costs[cell]
        shortest = min(shortest, lengths[cell])
    for cell in range(rules.cells):
        if lengths[cell] < _BLOCKED:
            out = planes[rules.square_of[cell], _first_plane(colour) :]
            out[_SHORT_WAY + axis] = 6 * ONE // (2 + lengths[cell])
            out[_BEST_WAY + axis] = max(0, ONE - (lengths[cell] - shortest) * ONE // 2)


@inlined
def _describe_position(rules: Rules, row: Row, standings: Array, out: Planes) -> None:
    players, mean = rules.players, 0.0
    for colour in range(1, players + 1):
        mean += standings[colour] / players
    for colour in range(1, players + 1):
        out[colour - 1] = _squashed(standings[colour] - mean)
    out[players + _CONSTANT] = ONE
    out[players + _EMPTY_SHARE] = ONE * count_cells(rules, row, 0) // rules.cells
    facts = scratch(np.int8, MAX_FACTS)
    for fact in range(MAX_FACTS):
        facts[fact] = 0
    interface.describe(rules, row, row[PLAYER], facts)
    for fact in range(rules.facts):
        out[players + _BOARD_PLANES + fact] = _squashed(float(facts[fact]))


@default_of(graph.describe_graph)
def describe_graph(rules: Rules, row: Row, planes: Planes, facts: Planes) -> None:
    board, standings = row[BOARD:], scratch(np.float64, _BY_COLOUR)
    interface.standings(rules, row, standings)
    for cell in range(rules.cells):
        _describe_surroundings(rules, board, cell, planes)
    _describe_moves(rules, row, standings, planes)
    for colour in range(1, rules.players + 1):
        for axis in (_DOWN, _ACROSS):
            _describe_ways(rules, board, colour, axis, planes)
    facts[colour_of(rules, row, row[PLAYER]) - 1] = ONE
    _describe_position(rules, row, standings, facts[rules.players :])


@helper
def _can_be_beaten(rules: Rules, row: Row, player: int) -> bool:
    """Whether some action ends the game with a winner other than `player`."""
    after = scratch(np.int16, MAX_ROW)[: len(row)]
    for action in range(rules.actions):
        if allows(rules, row, action):
            copy_row(row, after)
            interface.play(rules, after, action)
            if after[WINNER] != NOBODY and after[WINNER] != player:
                return True
    return False


@helper
def describe_actions(rules: Rules, row: Row, planes: Planes, first: int) -> None:
    """Try each extra action, and describe it from plane `first` on at the first cell it fills."""
    after, mover = scratch(np.int16, MAX_ROW)[: len(row)], row[PLAYER]
    old, new = scratch(np.float64, _BY_COLOUR), scratch(np.float64, _BY_COLOUR)
    interface.standings(rules, row, old)
    colour = colour_of(rules, row, mover)
    for action in range(rules.cells, min(rules.actions, rules.cells + LIMIT)):
        if not allows(rules, row, action):
            continue
        copy_row(row, after)
        interface.play(rules, after, action)
        interface.standings(rules, after, new)
        for cell in range(rules.cells):
            if row[BOARD + cell] == 0 and after[BOARD + cell] != 0:
                out, winner = planes[rules.square_of[cell], first:], after[WINNER]
                loses = winner != NOBODY and winner != mover
                out[ACTION_NUMBER], out[_IS_FILLED] = 1 + action - rules.cells, ONE
                out[_ACTION_WINS] = ONE * (winner == mover)
                out[_ACTION_LOSES] = ONE * (loses or _can_be_beaten(rules, after, mover))
                out[_ACTION_GAIN] = _squashed(new[colour] - old[colour])
                break
