"""The plain planes, and those called `graph` and `groups`, for JAX."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from omega_env._utils.arrays import Planes
from omega_env.batching.planes import observer_for
from omega_env.core.game import Game
from omega_env.core.graph import LIMIT, ONE
from omega_env.core.jax_rules import (
    CellGroups,
    Features,
    JaxRules,
    Table,
    by_colour,
    find_groups,
)
from omega_env.core.row import OFF_BOARD
from omega_env.networks.planes import GRAPH, graph_of


def _stamp_parts(players: int, facts: int) -> Planes:
    """For each colour that the observer may own, then for each fact: (contents, planes)."""
    parts = np.zeros((players + facts, players + 2, players + 1 + facts), np.int8)
    empty = -OFF_BOARD
    for own in range(players):
        parts[own, empty, players] = 1
        parts[own, empty + 1 :, :players] = np.roll(np.eye(players), own, axis=0)
    for fact in range(facts):
        parts[players + fact, empty:, players + 1 + fact] = 1
    return parts


def paint(rules: JaxRules[Any, Any], table: Table, observer: Array | int) -> Array:
    """int8 (H, W, C): lay out a square of each colour once, and copy those over the grid."""
    game = rules.game
    own = jnp.arange(game.players) == (observer - table.first_owner) % game.players
    weights = jnp.hstack([own, rules.describe(table, observer)], dtype=jnp.int8)
    # XLA stores a matrix product, and so copies each stamp as a block. Other arithmetic it fuses
    # into a loop over every byte, which doubles a step's time on a CPU. Without the barrier it
    # would split the product in two, and fuse their sum.
    parts = _stamp_parts(game.players, len(game.fact_planes))
    stamps = jnp.tensordot(jax.lax.optimization_barrier(weights), parts, axes=1)
    contents = (table.squares - OFF_BOARD).astype(jnp.uint8).reshape(game.grid.shape)
    return stamps.at[contents].get(mode="clip")


def paint_graph(
    rules: JaxRules[Any, Any], table: Table, observer: Array | int, with_groups: bool
) -> Array:
    """int8 (H, W, C): the planes `graph` or `groups`, put in order by their names."""
    game, graph = rules.game, graph_of(rules.game)
    groups = jax.lax.optimization_barrier(find_groups(game, graph.offsets, table.squares))
    of_cells, facts = rules.describe_graph(table, groups)
    colours = np.arange(game.players, dtype=np.int32)
    facts |= by_colour(
        {"observer has colour": colours == (observer - table.first_owner) % game.players}
    )
    names = [plane.name for plane in observer_for(game, GRAPH).planes]
    nodes = _stacked(of_cells, graph.cell_features, 0 * table.board)
    constant = _stacked(facts, names[len(graph.cell_features) :], 0 * table.board[0])
    parts = [nodes * (nodes[:, :1] != 0), jnp.broadcast_to(constant, (game.cells, len(constant)))]
    if with_groups:
        stones = {"colour": table.board, "number": _group_numbers(game, table.board, groups)}
        parts.append(_stacked(stones, list(stones), 0 * table.board))
    by_cell = jnp.pad(jnp.concatenate(parts, axis=1), ((0, 1), (0, 0)))  # a last row for no cell
    return by_cell[rules._cell_on].reshape(*game.grid.shape, -1)


def _stacked(features: Features, names: Sequence[str], blank: Array) -> Array:
    """Along a last axis. Each is added to `blank`, to have its shape and its sharding."""
    values = [jnp.int8(0) if name == "padding" else features[name] for name in names]
    as_bytes = (np.int8(ONE) * v if v.dtype == bool else v.astype(jnp.int8) for v in values)
    return jnp.stack([blank + each for each in as_bytes]).T


def _group_numbers(game: Game, board: Array, groups: CellGroups) -> Array:
    """Each colour's groups count from 1, in the order of their first cells."""
    has_colour = board == np.arange(1, game.players + 1, dtype=np.int8)[:, None]
    is_first = has_colour & (groups.first == np.arange(game.cells, dtype=np.int32))
    numbers = (is_first.cumsum(axis=1, dtype=jnp.int32) * has_colour).sum(axis=0)
    return numbers[groups.first].clip(max=LIMIT)
