"""Our agents inside `jit`: in JAX where they can be, and else by a call to the host."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from omega_env._utils.errors import InputError
from omega_env.agents.names import graph_network_of
from omega_env.agents.protocol import BatchAgent
from omega_env.agents.scripted import RandomAgent
from omega_env.batching.checks import checked_actions
from omega_env.core.game import Game
from omega_env.core.jax_rules import JaxRules, Table, usual_promotion
from omega_env.core.row import TO_MOVE
from omega_env.jax.network import Network
from omega_env.jax.planes import paint_graph
from omega_env.jax.state import State, check_game, rules_of
from omega_env.networks.planes import GRAPH, GROUPS

_FAILED = -2  # in place of actions; an agent's own are -1 at the least

Logits = Callable[[Table], Array]


class Policy:
    """What `Env.policy` returns: a function from states and a key to an agent's actions."""

    def __init__(self, game: Game, agent: BatchAgent, on_host: bool) -> None:
        agent.check(game)
        self._game, self._rules = game, rules_of(game)
        self._player = (None if on_host else _in_jax(self._rules, agent)) or _Host(game, agent)

    @usual_promotion()
    def __call__(self, states: State, key: Array, where: ArrayLike = True) -> Array:
        check_game(states, self._game)
        shape, tables = jnp.shape(states.current_player), states._table
        if jnp.shape(where) not in ((), shape):
            raise InputError(f"where must have the shape {shape}, not {jnp.shape(where)}")
        # Not `terminated`, which `auto_reset` carries over to the next game's first state.
        is_asked = jnp.asarray(where, bool) & (tables.status == TO_MOVE)
        if isinstance(self._player, _Host):
            halves = jax.random.bits(key, (*shape, 2), jnp.uint32)  # of each game's stream
            actions: Array = self._player.ask(self._rules.rows_of(tables), halves, is_asked)
            return actions
        logits_of, temperature = self._player
        for _ in shape:
            logits_of = jax.vmap(logits_of)
        logits = logits_of(tables)
        if temperature:
            logits += temperature * jax.random.gumbel(key, logits.shape, jnp.float32)
        return jnp.where(is_asked, jax.lax.argmax(logits, len(shape), jnp.int32), 0)


def _in_jax(rules: JaxRules[Any, Any], agent: BatchAgent) -> tuple[Logits, float] | None:
    """The agent's masked logits and its temperature, if it can be written so."""
    if type(agent) is RandomAgent:
        return lambda table: jnp.where(rules.legal(table), np.float32(0), -np.inf), 1
    if not rules.has_graph or (found := graph_network_of(agent, rules.game)) is None:
        return None
    predictor, temperature = found
    if predictor.planes not in (GRAPH, GROUPS):
        return None
    network = Network(rules.game, predictor.planes)

    def logits_of(table: Table) -> Array:
        planes = paint_graph(rules, table, table.player, predictor.planes == GROUPS)
        return jnp.where(rules.legal(table), network.apply(predictor.arrays, planes)[0], -np.inf)

    return logits_of, temperature


class _Host:
    """Asks an agent outside JAX, once for a whole batch."""

    def __init__(self, game: Game, agent: BatchAgent) -> None:
        self._game, self._agent = game, agent
        # Under `vmap` too, `_ask_host` gets the whole batch, so its `cond` takes only one branch.
        self.ask = jax.custom_batching.custom_vmap(self._ask_host)
        self.ask.def_vmap(self._ask_mapped)

    def _ask_mapped(self, size: int, are_mapped: list[bool], *arrays: Array) -> tuple[Array, bool]:
        batched = (
            array if is_mapped else jnp.broadcast_to(array, (size, *array.shape))
            for array, is_mapped in zip(arrays, are_mapped, strict=True)
        )
        return self.ask(*batched), True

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
