"""The `graph` network as pure functions. `networks/trunk.py` and `head.py` give its equations."""

import functools
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from omega_env._utils.arrays import Ints
from omega_env._utils.errors import InputError, true_or_false
from omega_env.batching.planes import observer_for
from omega_env.core.game import Game
from omega_env.core.graph import ONE
from omega_env.core.jax_rules import beside, usual_promotion
from omega_env.networks.experts import EXPERTS, expert_file
from omega_env.networks.head import PART_SCALE
from omega_env.networks.planes import GRAPH, GROUPS, graph_of
from omega_env.networks.stem import LEAK
from omega_env.networks.stored import (
    Blueprint,
    Stored,
    check_finite,
    check_fits,
    read_stored,
    write_stored,
)
from omega_env.networks.ties import colour_ties
from omega_env.networks.trunk import COLOUR, NUMBER
from omega_env.networks.weights import HOPS, INITIAL_GAINS, WIDTH, scales, weight_shapes

if TYPE_CHECKING:
    from omega_env.jax.env import Env

Params = dict[str, Array]


def make_network(
    env: "Env", *, width: int = WIDTH, hops: int = HOPS, symmetric: bool | None = None
) -> "Network":
    """The `graph` network for an env's planes, which are `"groups"` or `"graph"`.

    Args:
        env: From `make`.
        width: How many numbers each node has: a multiple of 16. Loaded weights bring their own.
        hops: The rounds of message passing. Loaded weights bring their own.
        symmetric: Whether to train every colour's weights alike, which learns sooner. By default
            it does where most of the game's features go by colour, as Omega's do.
    """
    if env.planes not in (GRAPH, GROUPS):
        raise InputError(f"the network needs an env with planes={env.game.best_planes!r}")
    if len(env.observation_shape) != 3:
        raise InputError("the network needs planes; make the env without flat=True")
    if symmetric is None:
        names = graph_of(env.game).cell_features
        symmetric = sum(f"{name[:-2]} 2" in names for name in names) > len(names) / 2
    return Network(env.game, env.planes, width, hops, true_or_false("symmetric", symmetric))


class Network:
    """What `make_network` returns. It holds no weights: they are a dict of float32 arrays."""

    def __init__(
        self, game: Game, planes: str, width: int = WIDTH, hops: int = HOPS, symmetric: bool = False
    ) -> None:
        self._game, self._planes, self._symmetric = game, planes, symmetric
        self._shapes = weight_shapes(game, planes, width, hops)
        self._neighbours = game.grid.neighbours(graph_of(game).offsets)

    @usual_promotion()
    def init(self, key: Array) -> Params:
        """New weights."""
        keys, params = jax.random.split(key, len(self._shapes)), {}
        for key, (name, shape) in zip(keys, self._shapes.items(), strict=True):
            spread = INITIAL_GAINS.get(name, 0) / math.sqrt(shape[-2])
            params[name] = spread * jax.random.normal(key, shape, jnp.float32)
        for name, sets in self._ties(params).items():
            params[name] = params[name].reshape(-1, len(sets))[:, sets].reshape(self._shapes[name])
        return params

    def load(self, weights: str | os.PathLike[str]) -> Params:
        """The weights of `"expert"` or one of its versions, of a run's best, or of a checkpoint."""
        if weights == "pretrained":
            raise InputError(f"pretrained is the network 'board', and JAX has only {GRAPH!r}")
        stored = read_stored(expert_file(weights, self._game) if weights in EXPERTS else weights)
        check_fits(stored.game, self._game, weights)
        check_finite(stored, weights)
        name, _, planes = stored.blueprint
        if name != GRAPH or planes not in (GRAPH, self._planes):
            raise InputError(
                f"{weights} is the network {name!r} with the planes {planes!r}, and this is "
                f"{GRAPH!r} with {self._planes!r}"
            )
        return {name: jnp.asarray(array) for name, array in stored.weights.items()}

    def save(self, params: Mapping[str, ArrayLike], path: str | os.PathLike[str]) -> None:
        """Write a checkpoint, which plays, searches and rates without JAX."""
        weights = {name: np.asarray(array, np.float32) for name, array in params.items()}
        if weights.keys() - {"groups"} != self._shapes.keys() - {"groups"}:
            raise InputError(f"params are a dict of {', '.join(self._shapes)}, as init gives")
        hops, width = weights["pools"].shape[-3:-1]
        options = {"width": width, "hops": hops, "symmetric": self._are_tied(weights)}
        blueprint = Blueprint(GRAPH, options, GROUPS if "groups" in weights else GRAPH)
        Path(path).expanduser().parent.mkdir(parents=True, exist_ok=True)
        write_stored(Path(path), Stored(self._game, blueprint, weights))

    @usual_promotion()
    def apply(self, params: Params, observation: ArrayLike) -> tuple[Array, Array, Array]:
        """From planes `(..., H, W, C)` of any number type, the network's float32 outputs.

        Returns:
            Logits `(..., actions)`, not yet masked; the margin still to come, `(..., players)`;
            and logits of who wins, `(..., players)`. Seats count from the observer's.
        """
        planes, shape = jnp.asarray(observation), observer_for(self._game, self._planes).shape
        if planes.shape[-3:] != shape:
            raise InputError(f"expected planes of shape (..., *{shape}), not {planes.shape}")
        tied = {
            name: _sharing_gradient(params[name], sets) for name, sets in self._ties(params).items()
        }
        forward = functools.partial(self._forward, {**params, **tied})
        for _ in planes.shape[:-3]:
            forward = jax.vmap(forward)
        with jax.default_matmul_precision("float32"):  # a GPU would round the inputs to ten bits
            return forward(planes)

    def _are_tied(self, weights: Mapping[str, Any]) -> bool:
        """Loaded weights need not be. The tolerance is for the optimiser's rounding."""
        sets = self._ties(weights).get("stem")
        return sets is not None and np.allclose(
            _set_means(weights["stem"], sets), weights["stem"], atol=1e-2
        )

    def _ties(self, params: Mapping[str, Any]) -> dict[str, Ints]:
        if not self._symmetric:
            return {}
        features, width = graph_of(self._game).cell_features, params["stem"].shape[1]
        ties = colour_ties(features, self._game.players, width)
        return {name: sets for name, sets in ties.items() if name in params}

    def _forward(self, params: Params, planes: Array) -> tuple[Array, Array, Array]:
        game, graph = self._game, graph_of(self._game)
        players, steps = game.players, len(graph.step_features)
        by_cell = planes.reshape(game.grid.squares, -1)[game.grid.square_of.astype(np.int32)]
        features = len(graph.cell_features)
        facts = by_cell[0, features:][: players + steps + len(graph.position_features)]
        facts = facts.astype(jnp.float32) / ONE
        rows = self._trunk(params, by_cell[:, :features].astype(jnp.float32) / ONE, by_cell)
        logits = rows @ (facts[players : players + steps] @ params["queries"])

        total, top = rows.sum(axis=0) * PART_SCALE, rows.max(axis=0, initial=0)
        standings = facts[players + steps : 2 * players + steps]
        final_leads = leads_of(standings + total @ params["gains"])
        squashed = jax.nn.soft_sign(jnp.concatenate([total, top]))
        summary = jnp.concatenate(
            [squashed, facts, 2 * jnp.arcsinh(jax.lax.stop_gradient(final_leads))]
        )
        out = jax.nn.leaky_relu(summary @ params["hidden"], LEAK) @ params["out"]
        values = final_leads - leads_of(standings) + out[:players]
        logits = jnp.concatenate([logits, *[out[-1:]] * (game.actions - game.cells)])
        # From colours to seats, by the observer's colour, which the first facts mark.
        to_seats = sum(
            facts[own] * np.roll(np.eye(players, dtype=np.float32), own, 1)
            for own in range(players)
        )
        return logits, to_seats @ values, to_seats @ out[players:-1]

    def _trunk(self, params: Params, inputs: Array, by_cell: Array) -> Array:
        """(cells, width): each node's row after the last hop, and 0 for any other cell."""
        cells, width = self._game.cells, params["stem"].shape[1]
        is_node = inputs[:, :1]
        links = (self._neighbours[..., None] == np.arange(cells)).sum(axis=1, dtype=np.float32)
        groups = _Touches(self._game, by_cell, is_node) if "groups" in params else None
        rows = jax.nn.leaky_relu(inputs @ params["stem"] + params["biases"][0], LEAK) * is_node
        for hop, matrix in enumerate(params["hops"] * scales(width)["hops"]):
            own, sent = jnp.split(rows @ matrix, 2, axis=1)
            pooled = rows.max(axis=0, initial=0) @ params["pools"][hop]
            update = own + links @ sent + pooled + params["biases"][1 + hop]
            if groups:
                update += groups.aggregate(params["groups"][hop] * scales(width)["groups"], rows)
            rows += jax.nn.leaky_relu(update, LEAK) * is_node
        return rows


class _Touches:
    """A position's groups of stones, numbered colour by colour. There are no more than cells."""

    def __init__(self, game: Game, by_cell: Array, is_node: Array) -> None:
        cells, colours = len(by_cell), np.arange(1, game.players + 1, dtype=np.int32)[:, None]
        colour, number = by_cell[:, COLOUR].astype(jnp.int32), by_cell[:, NUMBER].astype(jnp.int32)
        counts = (number * (colour == colours)).max(axis=1, keepdims=True)
        group = number - 1 + (counts * (colour > colours)).sum(axis=0)  # by cell, and -1 if empty
        every, ends = np.arange(cells, dtype=np.int32), counts.cumsum(axis=0)
        self._has_colour = (ends - counts <= every) & (every < ends)  # (colours, groups)
        self._around = beside(game, graph_of(game).offsets, group, -1)  # (links, cells)
        touched = functools.reduce(
            jnp.logical_or, [side == every[:, None] for side in self._around]
        )
        self._touches = touched * is_node.T  # (groups, cells)

    def aggregate(self, matrices: Array, rows: Array) -> Array:
        """For each node, the sum of the messages of the groups that it touches."""
        tops = (
            jnp.zeros_like(rows)
            .at[self._around]
            .max(rows, mode="drop", wrap_negative_indices=False)
        )
        pooled = jnp.concatenate([self._touches @ rows, tops], axis=1)
        messages = sum(
            (pooled * has[:, None]) @ matrix
            for has, matrix in zip(self._has_colour, matrices, strict=True)
        )
        return self._touches.T @ messages


def leads_of(standings: Array) -> Array:
    """Each one's lead over the best of the others."""
    others = jnp.where(np.eye(len(standings), dtype=bool), -jnp.inf, standings)
    return standings - others.max(axis=1)


def _set_means(weights: Array, sets: Ints) -> Array:
    flat = weights.reshape(-1, len(sets))
    totals = jnp.zeros_like(flat).at[:, sets].add(flat)
    return (totals[:, sets] / np.bincount(sets)[sets].astype(np.float32)).reshape(weights.shape)


def _sharing_gradient(weights: Array, sets: Ints) -> Array:
    """The same weights, but each gets the mean gradient of its set."""
    means = _set_means(weights, sets)
    return jax.lax.stop_gradient(weights) + (means - jax.lax.stop_gradient(means))
