"""Rolls and random openings.

The dice are in the caller's key and never in a state, so no search can foresee them.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from omega_env._utils.errors import InputError
from omega_env.core.dice import checked_rolls
from omega_env.core.jax_rules import JaxRules, Table, sharded_like
from omega_env.core.row import FINISHED, TO_MOVE, TO_ROLL

Rolls: TypeAlias = Sequence[int] | Array

_MOST_OPENING_ROLLS = 1000
_MOST_OPENINGS = 1000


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


def play_opening(
    rules: JaxRules[Any, Any], start: Table, key: Array, rolls: Rolls, steps: int
) -> Table:
    """Roll, and step as `batching.random_steps` does. A game that ends begins anew."""
    # Seeds stand in for keys, which JAX's check for reuse misjudges in loops under vmap.
    cells, seed = rules.game.cells, jax.random.bits(key, dtype=jnp.uint32)

    def step(table: Table, step_seed: Array) -> tuple[Table, None]:
        choosing, rolling = jax.random.split(jax.random.key(step_seed))
        legal = rules.legal(table)
        action = jax.random.categorical(choosing, jnp.where(legal, 0.0, -jnp.inf))
        after = roll_while_due(rules, rules.play(table, action.astype(jnp.int32)), rolling, ())
        return after.where((table.status == TO_MOVE) & ~legal[cells:].any(), table), None

    def attempt(carried: tuple[Table, Array]) -> tuple[Table, Array]:
        tries = carried[1] + 1
        rolling, stepping = jax.random.split(jax.random.fold_in(jax.random.key(seed), tries))
        rolled = roll_while_due(rules, start, rolling, rolls, begins=True)
        seeds = jax.random.bits(stepping, (steps,), jnp.uint32)
        # This changes no number. In JAX 0.7 bits have no mesh until they meet a sharded array.
        seeds = jax.lax.max(seeds, jax.lax.min(seeds, seed))
        return jax.lax.scan(step, rolled, seeds)[0], tries

    def is_due(carried: tuple[Table, Array]) -> Array:
        table, tries = carried
        return (tries == 0) | ((table.status != TO_MOVE) & (tries < _MOST_OPENINGS))

    untried = sharded_like(seed, jnp.int32(0))
    opened: Table = jax.lax.while_loop(is_due, attempt, (start, untried))[0]
    return opened
