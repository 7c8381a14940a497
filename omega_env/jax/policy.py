"""Our agents inside `jit`: one call to the host for a whole batch of states."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from omega_env._utils.errors import InputError
from omega_env.agents.protocol import BatchAgent
from omega_env.batching.checks import checked_actions
from omega_env.core.game import Game
from omega_env.core.row import TO_MOVE
from omega_env.jax.state import State, check_game, rules_of

_FAILED = -2  # in place of actions; an agent's own are -1 at the least


class Policy:
    """What `Env.policy` returns: a function from states and a key to an agent's actions."""

    def __init__(self, game: Game, agent: BatchAgent) -> None:
        agent.check(game)
        self._game, self._agent = game, agent
        # Under `vmap` too, `_ask_host` gets the whole batch, so its `cond` takes only one branch.
        self._ask = jax.custom_batching.custom_vmap(self._ask_host)
        self._ask.def_vmap(self._ask_mapped)

    def __call__(self, states: State, key: Array, where: ArrayLike = True) -> Array:
        check_game(states, self._game)
        shape = jnp.shape(states.current_player)
        if jnp.shape(where) not in ((), shape):
            raise InputError(f"where must have the shape {shape}, not {jnp.shape(where)}")
        # Not `terminated`, which `auto_reset` carries over to the next game's first state.
        is_asked = jnp.asarray(where, bool) & (states._table.status == TO_MOVE)
        halves = jax.random.bits(key, (*shape, 2), jnp.uint32)  # of each game's stream
        actions: Array = self._ask(rules_of(self._game).rows_of(states._table), halves, is_asked)
        return actions

    def _ask_mapped(self, size: int, are_mapped: list[bool], *arrays: Array) -> tuple[Array, bool]:
        batched = (
            array if is_mapped else jnp.broadcast_to(array, (size, *array.shape))
            for array, is_mapped in zip(arrays, are_mapped, strict=True)
        )
        return self._ask(*batched), True

    def _ask_host(self, rows: Array, halves: Array, is_asked: Array) -> Array:
        wanted = jax.ShapeDtypeStruct(is_asked.shape, jnp.int32)
        actions = jax.pure_callback(self._choose, wanted, rows, halves, is_asked)
        # A pure callback must not raise, so a second one does, which runs only after a failure.
        has_failed = jnp.any(actions == _FAILED)
        jax.lax.cond(has_failed, lambda: jax.debug.callback(self._raise), lambda: None)
        return jnp.where(is_asked, actions, 0)  # which shards them as the games are

    def _choose(self, rows: Array, halves: Array, is_asked: Array) -> ArrayLike:
        asked = np.asarray(is_asked)
        actions = np.zeros(asked.shape, np.int32)
        if count := int(asked.sum()):
            streams = np.asarray(halves)[asked].view(np.uint64)
            try:
                chosen = self._agent.choose(self._game, np.asarray(rows)[asked], streams)
                # Cut down to 32 bits, an action that is out of range might become legal.
                actions[asked] = checked_actions(chosen, count).clip(-1, self._game.actions)
            except Exception as error:
                self._error, actions[asked] = error, _FAILED
        return actions

    def _raise(self) -> None:
        raise self._error
