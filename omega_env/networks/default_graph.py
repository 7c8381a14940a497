"""Features for any game: the default graph, in which every cell is a node, and each action's.

They are what board games commonly turn on: the result of a move and the replies to it, lines of
stones, and ways across the board. Stored networks read them, so they never change.
"""

import numpy as np

from omega_env._utils.arrays import Array, Planes, Row
from omega_env.core import graph, interface
from omega_env.core import row as slots
from omega_env.core.flow import allows, fill_mask
from omega_env.core.game import Game
from omega_env.core.graph import LIMIT, ONE, Features, clipped
from omega_env.core.row import COLOUR_SLOTS, MAX_ACTIONS, MAX_FACTS, MAX_LINKED, MAX_ROW, PLAYER
from omega_env.jit import helper, inlined, scratch
from omega_env.jit.dispatch import Rules, as_default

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

#: What the planes `actions` add. An extra action is described at the first cell that it fills.
OF_AN_ACTION = Features()
ACTION_NUMBER = OF_AN_ACTION.add("number of the extra action")  # from 1
_PLACE = OF_AN_ACTION.add_each(("row", "column"))  # since links have no direction
_ODD = OF_AN_ACTION.add_each(("odd row", "odd column"))
_HAS_ACTION = OF_AN_ACTION.add("has an action")
_ACTION_WINS = OF_AN_ACTION.add("action wins at once")
_ACTION_LOSES = OF_AN_ACTION.add("action or a reply loses at once")
_ACTION_GAIN = OF_AN_ACTION.add("action's gain for the mover")
_FORCED_WIN = OF_AN_ACTION.add("extra action forces a win")
_FORCED_LOSS = OF_AN_ACTION.add("extra action allows a forced loss")
_UNDONE = OF_AN_ACTION.add("a reply changes the cell")
_REPLIES = OF_AN_ACTION.add_each(("replies inside", "replies at an edge", "replies in a corner"))
_ENDS = [f"line of {n} with an open end in an {x} row" for n in (2, 3, 4) for x in ("even", "odd")]
_OWN_ENDS = OF_AN_ACTION.add_each(f"mover's {name}" for name in _ENDS)
_NEXT_ENDS = OF_AN_ACTION.add_each(f"next colour's {name}" for name in _ENDS)

# Limits that keep looking ahead about as quick as the network.
_MOST_FOLLOWED, _MOST_REPLIES_TRIED = 32, 16  # legal actions, and replies to one of them
_MOST_PLIES, _MOST_POSITIONS = 10, 300  # in a search for a forced result
_PLIES_TIMES_ACTIONS = 28
_STACK = (_MOST_PLIES + 1) * MAX_ROW

_CELL_PLANES, _COLOUR_PLANES = len(_OF_THE_CELL.names), len(_OF_A_COLOUR.names)
_BOARD_PLANES = len(_OF_THE_BOARD.names)
_DOWN, _ACROSS = 0, 1
_BLOCKED = 1000  # more stones than any way needs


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
    after, new_standings = scratch(np.int16, MAX_ROW)[: len(row)], scratch(np.float64, COLOUR_SLOTS)
    for cell in range(rules.cells):
        if allows(rules, row, cell):
            slots.copy_row(row, after)
            interface.play(rules, after, cell)
            interface.standings(rules, after, new_standings)
            out = planes[rules.square_of[cell]]
            out[_IS_LEGAL] = ONE
            if after[slots.WINNER] != slots.NOBODY:
                out[_WINS if after[slots.WINNER] == row[PLAYER] else _LOSES] = ONE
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
    costs, lengths = scratch(np.int16, MAX_LINKED), scratch(np.int16, MAX_LINKED)
    onwards = scratch(np.int16, MAX_LINKED)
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
    out[players + _EMPTY_SHARE] = ONE * slots.count_cells(rules, row, 0) // rules.cells
    facts = scratch(np.int8, MAX_FACTS)
    for fact in range(MAX_FACTS):
        facts[fact] = 0
    interface.describe(rules, row, row[PLAYER], facts)
    for fact in range(rules.facts):
        out[players + _BOARD_PLANES + fact] = _squashed(float(facts[fact]))


@as_default
def describe_graph(rules: Rules, row: Row, planes: Planes, facts: Planes) -> None:
    board, standings = row[slots.BOARD :], scratch(np.float64, COLOUR_SLOTS)
    interface.standings(rules, row, standings)
    for cell in range(rules.cells):
        _describe_surroundings(rules, board, cell, planes)
    _describe_moves(rules, row, standings, planes)
    for colour in range(1, rules.players + 1):
        for axis in (_DOWN, _ACROSS):
            _describe_ways(rules, board, colour, axis, planes)
    facts[slots.colour_of(rules, row, row[PLAYER]) - 1] = ONE
    _describe_position(rules, row, standings, facts[rules.players :])


@helper
def _describe_replies(rules: Rules, row: Row, mover: int, cell: int, out: Planes) -> None:
    """`row` is the position after `mover` has taken `cell`."""
    after, mask = scratch(np.int16, MAX_ROW)[: len(row)], scratch(np.int8, MAX_ACTIONS)
    fill_mask(rules, row, mask[: rules.actions])
    is_tried = mask[: rules.actions].sum() <= _MOST_REPLIES_TRIED
    for reply in range(rules.actions):
        if mask[reply] and reply < rules.cells:
            edges = 0
            for axis in (_DOWN, _ACROSS):
                edges += min(_from_edges(rules, reply, axis)) == 0
            weight = (ONE // 8, ONE // 4, ONE)[edges]
            out[_REPLIES + edges] = clipped(out[_REPLIES + edges] + weight)
        if mask[reply] and is_tried:
            slots.copy_row(row, after)
            interface.play(rules, after, reply)
            out[_UNDONE] |= ONE * (after[slots.BOARD + cell] != row[slots.BOARD + cell])
            winner = after[slots.WINNER]
            out[_ACTION_LOSES] |= ONE * (winner != slots.NOBODY and winner != mover)


@helper
def _mark_open_ends(rules: Rules, board: Row, cell: int, colour: int, out: Planes) -> None:
    """With a stone on `cell`, how long a line through it each next empty cell would join."""
    for link in range(rules.graph_degree):
        length = 1 + _run_of(rules, board, cell, rules.graph_degree - 1 - link, colour)
        end = rules.graph_links[cell, link]
        while board[end] == colour:
            length, end = length + 1, rules.graph_links[end, link]
        if board[end] == 0:
            length += _run_of(rules, board, end, link, colour)
            if length >= 2:
                out[2 * (min(length, 4) - 2) + _from_edges(rules, end, _DOWN)[1] % 2] = ONE


@helper
def _is_forced(rules: Rules, start: Row, player: int, wins: bool, plies: int) -> bool:
    """Whether a depth-first search proves that `player` wins, or with `wins` false, loses."""
    stack, untried = scratch(np.int16, _STACK), scratch(np.int64, MAX_ACTIONS)
    slots.copy_row(start, stack)
    depth = untried[0] = 0
    for _ in range(_MOST_POSITIONS):
        row, action = stack[depth * MAX_ROW :][: len(start)], untried[depth]
        is_open = depth < plies and row[slots.STATUS] == slots.TO_MOVE
        while is_open and action < rules.actions and not interface.is_legal(rules, row, action):
            action += 1
        if is_open and action < rules.actions:
            untried[depth], untried[depth + 1] = action + 1, 0
            depth += 1
            slots.copy_row(row, stack[depth * MAX_ROW :])
            interface.play(rules, stack[depth * MAX_ROW :][: len(start)], action)
            continue
        if is_open:  # no action has gone the mover's way
            is_proved = (row[PLAYER] == player) != wins
        else:
            is_proved = row[slots.WINNER] != slots.NOBODY and (row[slots.WINNER] == player) == wins
        depth -= 1  # and on, past every mover whom this result suits
        while depth >= 0 and is_proved == ((stack[depth * MAX_ROW + PLAYER] == player) == wins):
            depth -= 1
        if depth < 0:
            return bool(is_proved)
    return False


@inlined
def _first_filled(rules: Rules, before: Row, after: Row) -> int:
    for cell in range(rules.cells):
        if before[slots.BOARD + cell] == 0 and after[slots.BOARD + cell] != 0:
            return cell
    return slots.NOBODY


@helper
def describe_actions(rules: Rules, row: Row, planes: Planes, first: int) -> None:
    """Try each action, and write `OF_AN_ACTION` over zeros from plane `first` on."""
    for cell in range(rules.cells):
        for axis in (_DOWN, _ACROSS):
            out = planes[rules.square_of[cell], first + axis :]
            before, beyond = _from_edges(rules, cell, axis)
            out[_PLACE] = ONE * (before - beyond) // (before + beyond + 1)
            out[_ODD] = ONE * (beyond % 2)

    after, mask = scratch(np.int16, MAX_ROW)[: len(row)], scratch(np.int8, MAX_ACTIONS)
    old, new = scratch(np.float64, COLOUR_SLOTS), scratch(np.float64, COLOUR_SLOTS)
    fill_mask(rules, row, mask[: rules.actions])
    interface.standings(rules, row, old)
    mover, legal = row[PLAYER], mask[: rules.actions].sum()
    board, colour = row[slots.BOARD :], slots.colour_of(rules, row, mover)
    for action in range(min(rules.actions, rules.cells + LIMIT)):  # its number must fit a byte
        if not mask[action]:
            continue
        slots.copy_row(row, after)
        interface.play(rules, after, action)
        cell = action if action < rules.cells else _first_filled(rules, row, after)
        if cell == slots.NOBODY or planes[rules.square_of[cell], first + _HAS_ACTION]:
            continue
        out = planes[rules.square_of[cell], first:]
        interface.standings(rules, after, new)
        out[_HAS_ACTION], out[_ACTION_GAIN] = ONE, _squashed(new[colour] - old[colour])
        if after[slots.WINNER] != slots.NOBODY:
            out[_ACTION_WINS if after[slots.WINNER] == mover else _ACTION_LOSES] = ONE
        _mark_open_ends(rules, board, cell, colour, out[_OWN_ENDS:])
        _mark_open_ends(rules, board, cell, 1 + colour % rules.players, out[_NEXT_ENDS:])
        if legal <= _MOST_FOLLOWED:
            _describe_replies(rules, after, mover, cell, out)
        if action >= rules.cells:
            plies = min(_MOST_PLIES, _PLIES_TIMES_ACTIONS // legal)
            out[ACTION_NUMBER] = 1 + action - rules.cells
            # Where two alternate, only the mover's plies can win, and only the other's can lose.
            for depth in range(2, plies + 1, 2):
                if not out[_FORCED_WIN]:
                    out[_FORCED_WIN] = ONE * _is_forced(rules, after, mover, True, depth)
            out[_FORCED_LOSS] = ONE * _is_forced(rules, after, mover, False, (plies - 1) | 1)
