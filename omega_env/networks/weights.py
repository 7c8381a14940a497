"""The weights of the `graph` network, as they are stored and as compiled code reads them."""

import functools
import itertools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats
from omega_env._utils.errors import InputError, whole_number
from omega_env.batching.planes import observer_for
from omega_env.core.game import Game, Plane
from omega_env.core.row import MAX_ACTIONS
from omega_env.jit.pointers import packed
from omega_env.jit.vectors import LANES, widened_zeros
from omega_env.networks.default_graph import OF_AN_ACTION
from omega_env.networks.planes import ACTIONS, COMPILED_PLANES, GRAPH, GROUPS, graph_of
from omega_env.networks.trunk import Trunk

WIDTH, HOPS = 32, 2
MAX_WIDTH, MAX_HOPS = 1024, 32
#: The spread of new weights, times the root of their inputs. The others start at 0.
INITIAL_GAINS = {
    "stem": 1.5,
    "hops": 0.4,
    "pools": 0.1,
    "biases": 0.02,
    "queries": 0.02,
    "gains": 0.05,
    "hidden": 1.0,
    "out": 0.05,
}

_ABSENT = {"groups": np.zeros((0, 0, 0, 0), np.float32), "extras": np.zeros((0, 0), np.float32)}
_numbers = itertools.count(1)


def appended_planes(game: Game, planes: str) -> tuple[Plane, ...]:
    """Those that a user has added, which become further features of a cell."""
    observer = observer_for(game, planes)
    ours = [name for name in observer.sets if name in COMPILED_PLANES]
    if not ours:
        raise InputError(
            f"the network {GRAPH!r} sees the planes {game.best_planes!r}, or planes that extend "
            f"them, not {planes!r}"
        )
    return observer.planes[len(observer_for(game, ours[-1]).planes) :]


def weight_shapes(
    game: Game, planes: str, width: int = WIDTH, hops: int = HOPS
) -> dict[str, tuple[int, ...]]:
    """Every matrix maps its rows to its columns. The board makes no difference."""
    if whole_number("width", width, LANES, MAX_WIDTH) % LANES:
        raise InputError(
            f"the width of the graph network must be a multiple of {LANES}, not {width}"
        )
    hops = whole_number("hops", hops, 1, MAX_HOPS)
    graph, players, sets = graph_of(game), game.players, observer_for(game, planes).sets
    added = len(appended_planes(game, planes)) + len(OF_AN_ACTION.names) * (ACTIONS in sets)
    steps = len(graph.step_features)
    facts = players + steps + len(graph.position_features)
    shapes = {
        "stem": (len(graph.cell_features) + added, width),
        "hops": (hops, width, 2 * width),
        "pools": (hops, width, width),
        "biases": (1 + hops, width),
        "queries": (steps, width),
        "gains": (width, players),  # a node's part of what each colour's standing has yet to gain
        "hidden": (2 * width + facts + players, width),
        # By colour, the rest of its value and then its win logit; last, an extra action's logit.
        "out": (width, 2 * players + 1),
    }
    if GROUPS in sets:
        shapes["groups"] = hops, players, 2 * width, width
    if ACTIONS in sets:
        shapes["extras"] = MAX_ACTIONS, width  # a row for each extra action that a board may have
    return shapes


@functools.cache
def scales(width: int) -> dict[str, Floats]:
    """What multiplies some stored weights. Those that sum over many nodes must learn slowly."""
    own_and_sent, sum_and_top = np.repeat(np.array([[0.7, 0.3], [0.08, 0.3]], np.float32), width, 1)
    return {"hops": own_and_sent, "groups": sum_and_top[:, None]}


class Weights(NamedTuple):
    trunk: Trunk
    queries: Floats
    gains: Floats  # widened to a whole vector, as `out` is
    hidden: Floats
    out: Floats
    extras: Floats  # empty but for the planes `actions`


def gather_weights(matrices: Mapping[str, Floats]) -> Weights:
    matrices = {**_ABSENT, **matrices, "number": np.zeros(1, np.int64)}
    trunk = packed(Trunk(*(matrices[name] for name in Trunk._fields)))
    return packed(Weights(trunk, *(matrices[name] for name in Weights._fields[1:])))


def planes_of(weights: Weights) -> str:
    return GROUPS if len(weights.trunk.groups) else ACTIONS if len(weights.extras) else GRAPH


def make_weights(arrays: Mapping[str, Array]) -> Weights:
    """Copies, laid out for compiled code, of arrays that have the `weight_shapes`."""
    weights = gather_weights({name: widened_zeros(*array.shape) for name, array in arrays.items()})
    load_weights(weights, arrays)
    return weights


def load_weights(weights: Weights, arrays: Mapping[str, Array]) -> None:
    """The one way to change weights, since it also outdates what the network has cached."""
    matrices = weights._asdict() | weights.trunk._asdict()
    for name, array in arrays.items():
        matrices[name][..., : array.shape[-1]] = array
    rescale(matrices)
    weights.trunk.number[0] = next(_numbers)


def rescale(matrices: dict[str, Floats]) -> dict[str, Floats]:
    """Apply the `scales` in place, to weights or to their gradients."""
    for name, scale in scales(matrices["stem"].shape[1]).items():
        if len(matrices.get(name, ())):
            matrices[name] *= scale
    return matrices
