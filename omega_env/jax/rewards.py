"""The rewards of `batching.rewards`, for JAX."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from omega_env.batching.rewards import FORFEIT_MARGIN
from omega_env.core.jax_rules import JaxRules, Table
from omega_env.core.row import FINISHED, FORFEITED, NOBODY


def appraise(rules: JaxRules[Any, Any], table: Table, margin: bool, shaped: bool) -> Array:
    """float32 (players,): the total that each player has earned on reaching this position."""
    players = rules.game.players
    seats = jnp.arange(players)

    def win_for(player: Array) -> Array:
        return jnp.where(seats == player, np.float32(1), np.float32(-1 / (players - 1)))

    worth = jnp.where(table.winner == NOBODY, 0, win_for(table.winner))
    if margin or shaped:
        standings = rules.standings(table).astype(jnp.float32)
        own = standings[(seats - table.first_owner) % players]
        leads = own - jnp.where(seats[:, None] == seats, -jnp.inf, own).max(axis=1)
        worth = jnp.where(jnp.where(table.status == FINISHED, margin, shaped), leads, worth)
    penalty = FORFEIT_MARGIN if margin else 1
    return jnp.where(table.status == FORFEITED, -penalty * win_for(table.player), worth)
