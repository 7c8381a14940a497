"""The planes called `graph`: what a game's `describe_graph` says, laid over its grid.

First come the cells' features, which are 0 except at nodes. The rest are called facts, and are
constant over the board: the observer's colour, the step's features, and the position's.
The planes called `groups` add two, which say which group each stone is in. Those called
`actions` have more features of a cell, which say what the action there would lead to.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Ints, Planes, Row, Rows
from omega_env._utils.errors import InputError
from omega_env.batching.planes import register_planes
from omega_env.batching.positions import Positions, rows_of
from omega_env.core.game import Game, Plane
from omega_env.core.graph import LIMIT, ONE, Graph, describe_graph
from omega_env.core.row import BOARD, MAX_LINKED, colour_of
from omega_env.jit import helper, kernel, scratch
from omega_env.jit.dispatch import Rules, has_own
from omega_env.jit.pointers import packed
from omega_env.jit.vectors import BLOCK, LANES, copy_block
from omega_env.networks.default_graph import OF_AN_ACTION, default_graph, describe_actions
from omega_env.networks.trunk import COLOUR, GROUP_PLANES, NUMBER, Board

GRAPH = "graph"  # the name of these planes, and of the network that sees them
GROUPS = "groups"
ACTIONS = "actions"
COMPILED_PLANES = GRAPH, GROUPS, ACTIONS  # those that the network can paint for itself


@functools.lru_cache(maxsize=64)
def graph_of(game: Game) -> Graph:
    """The game's own or the default, padded, since compiled code moves features as vectors."""
    if (game.graph is not None) != has_own(game.rules, describe_graph):
        raise InputError(f"{game.title} needs both a graph and describe_graph, or else neither")
    graph = game.graph or default_graph(game)
    steps, standings = len(graph.step_features), len(graph.position_features)
    if not graph.cell_features or not steps or standings < game.players:
        raise InputError(
            f"the graph of {game.title} needs a feature of a cell, one of the step, "
            "and a standing for each colour"
        )
    if {(-down, -right) for down, right in graph.offsets} != set(graph.offsets):
        raise InputError(f"each offset in the graph of {game.title} needs its opposite there too")
    return dataclasses.replace(
        graph,
        cell_features=_padded(graph.cell_features, LANES),
        position_features=_padded(graph.position_features, BLOCK - game.players - steps),
    )


def _padded(names: tuple[str, ...], length: int) -> tuple[str, ...]:
    return *names, *["padding"] * (length - len(names))


@functools.lru_cache(maxsize=64)
def board_of(game: Game) -> Board:
    links = game.grid.neighbours(graph_of(game).offsets)
    return packed(Board(game.grid.square_of.astype(np.uint16), links.astype(np.uint16)))


def _planes_of(game: Game, added: tuple[str, ...] = ()) -> tuple[Plane, ...]:
    graph = graph_of(game)
    observers = (f"observer has colour {colour}" for colour in range(1, game.players + 1))
    names = *graph.cell_features, *added, *observers, *graph.step_features, *graph.position_features
    return tuple(Plane(name, -LIMIT, LIMIT) for name in names)


class Canvas(NamedTuple):
    """Where the parts of one set of planes go."""

    board: Board
    first_action_plane: int
    first_fact: int
    group_planes: int  # how many


@kernel
def _paint(rules: Rules, canvas: Canvas, rows: Rows, observers: Ints, planes: Planes) -> None:
    """Fill `planes[game, square]`."""
    for game in range(len(rows)):
        row, own = rows[game], planes[game]
        flat = own.flat
        for index in range(own.size):
            flat[index] = 0
        facts = own[rules.square_of[0], canvas.first_fact : own.shape[1] - canvas.group_planes]
        facts[colour_of(rules, row, observers[game]) - 1] = ONE
        describe_graph(rules, row, own, facts[rules.players :])
        for first in range(0, len(facts), BLOCK):
            start = min(first, len(facts) - BLOCK)
            for cell in range(1, rules.cells):
                copy_block(facts, start, own[rules.square_of[cell]], canvas.first_fact + start)
        if canvas.group_planes:
            number_groups(canvas.board, rules.players, row, own)


@kernel
def _paint_with_actions(
    rules: Rules, canvas: Canvas, rows: Rows, observers: Ints, planes: Planes
) -> None:
    """A kernel of its own, so that no other planes compile these."""
    _paint(rules, canvas, rows, observers, planes)
    for game in range(len(rows)):
        describe_actions(rules, rows[game], planes[game], canvas.first_action_plane)


@functools.lru_cache(maxsize=64)
def painter_for(game: Game, planes: str) -> tuple[Callable[..., None], Canvas]:
    """The kernel that paints one of the `COMPILED_PLANES`, and its second argument."""
    features = len(graph_of(game).cell_features)
    first_fact = features + len(OF_AN_ACTION.names) * (planes == ACTIONS)
    canvas = Canvas(board_of(game), features, first_fact, GROUP_PLANES * (planes == GROUPS))
    return _paint_with_actions if planes == ACTIONS else _paint, packed(canvas)


def _group_planes(game: Game) -> tuple[Plane, ...]:
    added = Plane("colour of the stone", 0, game.players), Plane("number of its group", 0, LIMIT)
    return *_planes_of(game), *added


@helper
def number_groups(board: Board, players: int, row: Row, planes: Planes) -> None:
    """Write over zeros. Linked stones of one colour form a group, and any past `LIMIT` are one."""
    cells = len(board.square_of)
    unseen, waiting = scratch(np.int16, MAX_LINKED), scratch(np.uint16, MAX_LINKED)
    for cell in range(cells):
        unseen[cell] = row[BOARD + cell]
    unseen[cells] = 0
    for colour in range(1, players + 1):
        number = 0
        for first in range(cells):
            if unseen[first] != colour:
                continue
            number, waiting[0], unseen[first], count = min(number + 1, LIMIT), first, 0, 1
            while count:
                count -= 1
                cell = waiting[count]
                stone = planes[board.square_of[cell]]
                stone[COLOUR], stone[NUMBER] = colour, number
                for link in range(board.links.shape[1]):
                    other = board.links[cell, link]
                    joins = unseen[other] == colour
                    waiting[count] = other
                    unseen[other] *= not joins
                    count += joins


def _register(name: str, planes: Callable[[Game], tuple[Plane, ...]]) -> None:
    def fill(positions: Positions, observers: Ints, out: Planes) -> None:
        game = positions.game
        paint, canvas = painter_for(game, name)
        by_square = out.reshape(len(out), game.grid.squares, out.shape[-1])
        paint(game.rules, canvas, rows_of(positions), observers, by_square)

    register_planes(name, fill, planes, extends=None, in_place=True)


_register(GRAPH, _planes_of)
_register(GROUPS, _group_planes)
_register(ACTIONS, functools.partial(_planes_of, added=OF_AN_ACTION.names))
