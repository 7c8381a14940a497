"""The plain planes of `batching.planes`, for JAX."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from omega_env._utils.arrays import Planes
from omega_env.core.jax_rules import JaxRules, Table
from omega_env.core.row import OFF_BOARD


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
