"""Rolling. The dice are in the caller's key and never in a state, so no search can foresee them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from omega_env.core.dice import checked_rolls
from omega_env.core.jax_rules import JaxRules, Table, sharded_like
from omega_env.core.row import FINISHED, TO_ROLL
from omega_env.errors import InputError

Rolls: TypeAlias = Sequence[int] | Array

_MOST_OPENING_ROLLS = 1000


def _stream_bits(seed: Array, index: Array) -> Array:
    """SplitMix in 32 bits. Deriving a key for each roll would cost as much as the whole step."""
    bits = seed + index * np.uint32(0x9E3779B9)
    bits = (bits ^ (bits >> 16)) * np.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * np.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def roll_while_due(
    rules: JaxRules[Any, Any], table: Table, key: Array | None, rolls: Rolls, begins: bool = False
) -> Table:
    """Roll up to the next move. A game that `begins` and ends before any move begins again."""
    game = rules.game
    if not isinstance(rolls, Array):
        rolls = checked_rolls(rolls, game.faces)
    if not game.faces:
        return table
    if key is None:
        raise InputError(f"{game.title} has dice, so pass a random key")
    seed = jax.random.bits(key, dtype=jnp.uint32)
    script = sharded_like(seed, jnp.append(jnp.asarray(rolls, jnp.int32), jnp.int32(0)))

    def roll(carried: tuple[Table, Array]) -> tuple[Table, Array]:
        before, count = carried
        scripted = script.at[count].get(mode="clip")
        drawn = 1 + (_stream_bits(seed, count) % game.faces).astype(jnp.int32)
        face = jnp.where((scripted >= 1) & (scripted <= game.faces), scripted, drawn)
        after = rules.apply_roll(before, face)
        if begins:  # skipped turns can use up a very low turn limit
            after = table.where((after.status >= FINISHED) & (count < _MOST_OPENING_ROLLS), after)
        return after, count + 1

    start = table, sharded_like(seed, jnp.uint32(0))
    rolled: Table = jax.lax.while_loop(lambda at: at[0].status == TO_ROLL, roll, start)[0]
    return rolled
