"""Our agents inside `jit`: one call to the host for a whole batch of states."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from omega_env.agents.protocol import BatchAgent
from omega_env.batching.checks import checked_actions
from omega_env.core.game import Game
from omega_env.errors import InputError
from omega_env.jax.lookup import rules_of
from omega_env.jax.state import State, check_game


class Policy:
    """What `Env.policy` returns: a function from states and a key to an agent's actions."""

    def __init__(self, game: Game, agent: BatchAgent) -> None:
        agent.check(game)
        self._game, self._agent = game, agent

    def __call__(self, states: State, key: Array, where: ArrayLike = True) -> Array:
        check_game(states, self._game)
        shape = jnp.shape(states.current_player)
        if jnp.shape(where) not in ((), shape):
            raise InputError(f"where must have the shape {shape}, not {jnp.shape(where)}")
        is_asked = jnp.asarray(where, bool) & ~(states.terminated | states.truncated)
        actions: Array = jax.pure_callback(
            self._choose,
            jax.ShapeDtypeStruct(shape, jnp.int32),
            rules_of(self._game).rows_of(states._table),
            jax.random.bits(key, (*shape, 2), jnp.uint32),  # each game's stream, in halves
            is_asked,
            vmap_method="broadcast_all",
        )
        return actions

    def _choose(self, rows: Array, halves: Array, is_asked: Array) -> ArrayLike:
        asked = np.asarray(is_asked)
        actions = np.zeros(asked.shape, np.int32)
        if count := int(asked.sum()):
            streams = np.asarray(halves)[asked].view(np.uint64)
            chosen = self._agent.choose(self._game, np.asarray(rows)[asked], streams)
            # Cut down to 32 bits, an action that is out of range might become legal.
            actions[asked] = checked_actions(chosen, count).clip(-1, self._game.actions)
        return actions
