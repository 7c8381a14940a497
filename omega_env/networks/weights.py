"""The weights of the `graph` network, as they are stored and as compiled code reads them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Floats
from omega_env.compiling.vectors import LANES, aligned_zeros
from omega_env.core.game import Game
from omega_env.errors import InputError, whole_number
from omega_env.networks.planes import graph_of
from omega_env.networks.trunk import Trunk

MAX_WIDTH, MAX_HOPS = 1024, 32


def weight_shapes(
    game: Game, width: int, hops: int, appended: int = 0
) -> dict[str, tuple[int, ...]]:
    """Every matrix maps its rows to its columns. The board makes no difference.

    `appended` is the number of a user's features of a cell, which follow the graph's.
    """
    if whole_number("width", width, LANES, MAX_WIDTH) % LANES:
        raise InputError(
            f"the width of the graph network must be a multiple of {LANES}, not {width}"
        )
    hops = whole_number("hops", hops, 1, MAX_HOPS)
    graph, players = graph_of(game), game.players
    steps = len(graph.step_features)
    facts = players + steps + len(graph.position_features)
    return {
        "stem": (len(graph.cell_features) + appended, width),
        "hops": (hops, width, 2 * width),
        "pools": (hops, width, width),
        "biases": (1 + hops, width),
        "queries": (steps, width),
        "gains": (width, players),  # a node's part of what each colour's standing has yet to gain
        "hidden": (2 * width + facts + players, width),
        # By colour, the rest of its value and then its win logit; last, the logit of a swap.
        "out": (width, 2 * players + 1),
    }


def hop_scales(width: int) -> Floats:
    """Of a hop's stored columns. A node hears several links, so they must learn more slowly."""
    return np.repeat(np.array([0.7, 0.3], np.float32), width)


class Weights(NamedTuple):
    trunk: Trunk
    queries: Floats
    gains: Floats  # widened to a whole vector, as `out` is
    hidden: Floats
    out: Floats


def gather_weights(matrices: Mapping[str, Floats]) -> Weights:
    trunk = Trunk(*(matrices[name] for name in Trunk._fields))
    return Weights(trunk, *(matrices[name] for name in Weights._fields[1:]))


def widened_shape(array: Array) -> tuple[int, ...]:
    return *array.shape[:-1], max(array.shape[-1], LANES)


def aligned_copy(array: Array) -> Floats:
    copy = aligned_zeros(*widened_shape(array))
    copy[..., : array.shape[-1]] = array
    return copy


def make_weights(arrays: Mapping[str, Array]) -> Weights:
    """Copies, laid out for compiled code, of arrays that have the `weight_shapes`."""
    weights = gather_weights({name: aligned_copy(array) for name, array in arrays.items()})
    weights.trunk.hops[:] *= hop_scales(weights.trunk.stem.shape[1])
    return weights
