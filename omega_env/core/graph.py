"""A position as a graph, for the `graph` network: some cells are nodes, and each has features.

Features go by colour, and not by seat, and a cell's say nothing of whose step it is. So a move
changes only the nodes near it, and the network's errors elsewhere cancel out of an advantage.
That more than halves the training that a given strength takes. A game may leave all this out.
"""

from dataclasses import dataclass

from omega_env.arrays import Planes, Row
from omega_env.compiling.dispatch import Rules, optional
from omega_env.compiling.jit import inlined
from omega_env.core.grid import Square

ONE = 32  # the byte that stands for 1.0
LIMIT = 127


@dataclass(frozen=True)
class Graph:
    """The names of a game's features, and how its nodes are linked."""

    #: At least 16. The first is `ONE` at each node.
    cell_features: tuple[str, ...]
    #: What the mover is to do. They decide how a node's logit is read off.
    step_features: tuple[str, ...]
    #: Each colour's standing less their mean, and then whatever else bears on the result.
    #: With the step's, there are at least 30.
    position_features: tuple[str, ...]
    #: From a node to those that it is linked with. Each has its opposite here too.
    offsets: tuple[Square, ...]


@optional
def describe_graph(rules: Rules, row: Row, planes: Planes, facts: Planes) -> None:
    """Write over zeros: `planes[square]` for each node; in `facts`, the step's and position's."""


@inlined
def clipped(value: int) -> int:
    return max(-LIMIT, min(value, LIMIT))
