"""A position as a graph, for the `graph` network: some cells are nodes, and each has features.

Features go by colour, and not by seat, and a cell's say little of whose step it is. So a move
changes only the nodes near it, and the network's errors elsewhere cancel out of an advantage.
That more than halves the training that a given strength takes.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from omega_env._utils.arrays import Planes, Row
from omega_env.core.grid import Grid, Square
from omega_env.core.row import MAX_ACTIONS
from omega_env.jit import inlined
from omega_env.jit.dispatch import Rules, optional

ONE = 32  # the byte that stands for 1.0
LIMIT = 127

_MOST_LINKS = 12
_AROUND = tuple((down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right)

#: The fields of `rules` that `tables` fills, for the default graph.
FIELDS = {
    "grid_columns": np.int64,
    "graph_degree": np.int64,
    "graph_links": (np.uint16, (MAX_ACTIONS, _MOST_LINKS)),  # opposite links mirror each other
}


@dataclass(frozen=True)
class Graph:
    """The names of a game's features, and how its nodes are linked.

    A feature is a byte, in which 32 stands for 1. Features that are named "gain 1", "gain 2" and
    so on, one for each colour, share their weights in a `symmetric` network.
    """

    cell_features: tuple[str, ...]  # the first is 32 at each node, and 0 at any other cell
    #: What the mover is to do. They decide how a node's logit is read off, so one is not 0.
    step_features: tuple[str, ...]
    #: Each colour's standing less their mean, and then whatever else bears on the result.
    position_features: tuple[str, ...]
    #: The rows and columns from a node to those that it is linked with, each with its opposite.
    offsets: tuple[Square, ...]
    #: Whether any feature depends on `RECENT`. If none does, a search shares transpositions.
    shows_recent: bool = True


@optional
def describe_graph(rules: Rules, row: Row, planes: Planes, facts: Planes) -> None:
    """Write over zeros: `planes[square]` for each node; in `facts`, the step's and position's."""


def neighbour_offsets(grid: Grid, neighbours: Any) -> tuple[Square, ...]:
    """Those of a table from `Grid.neighbours`, both ways. Without one, the eight squares around."""
    table, offsets = np.asarray(neighbours), set()
    if table.ndim == 2 and len(table) == len(grid) and table.dtype.kind in "iu":
        for (row, column), others in zip(grid.cells, table.tolist(), strict=True):
            for y, x in (grid.cells[other] for other in others if 0 <= other < len(grid)):
                offsets |= {(y - row, x - column), (row - y, column - x)} - {(0, 0)}
    return tuple(sorted(offsets)) if 0 < len(offsets) <= _MOST_LINKS else _AROUND


def tables(grid: Grid, offsets: tuple[Square, ...]) -> dict[str, Any]:
    links = np.pad(grid.neighbours(offsets), [(0, 0), (0, _MOST_LINKS - len(offsets))])
    return {"grid_columns": grid.shape[1], "graph_degree": len(offsets), "graph_links": links}


class Features:
    """Lists names and gives out their indices, which compiled code takes as constants."""

    def __init__(self) -> None:
        self.names: tuple[str, ...] = ()

    def add(self, name: str) -> int:
        return self.add_each([name])

    def add_each(self, names: Iterable[str]) -> int:
        """Returns the index of the first."""
        first = len(self.names)
        self.names += tuple(names)
        return first

    def for_each_colour(self, players: int) -> tuple[str, ...]:
        """All the names for colour 1, then for colour 2, and so on."""
        return tuple(f"{name} {colour}" for colour in range(1, players + 1) for name in self.names)


@inlined
def clipped(value: int) -> int:
    return max(-LIMIT, min(value, LIMIT))
