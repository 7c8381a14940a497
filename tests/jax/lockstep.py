"""Plays games with the compiled core, and holds a JAX environment to every step of them."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import omega_env.jax
from omega_env import Position
from omega_env.batching.planes import Observer
from omega_env.batching.rewards import Payer
from omega_env.core import flow
from omega_env.core.row import FINISHED, PLAYER, STATUS, TRUNCATED

ROLLS = 40  # scripted for each step, and more than any step here needs


class Script(NamedTuple):
    """Each array is by step and then by game. Step 0 is the start, and has no action."""

    rows: Any
    actions: Any
    rolls: Any


def _roll(position, faces):
    faces = iter(faces.tolist())
    while position.needs_roll:
        position.roll(next(faces))


def random_script(game, games, seed=0, forfeits=4, faces=None):
    """Whole games and two steps more. The first few end early, each in an illegal action."""
    rng = np.random.default_rng(seed)

    def draw_rolls():
        return rng.choice(faces or range(1, 7), (games, ROLLS if game.faces else 0))

    positions, rolls = [Position(game) for _ in range(games)], [draw_rolls()]
    for position, script in zip(positions, rolls[0], strict=True):
        _roll(position, script)
    rows, actions, after_the_end = [[position.row.copy() for position in positions]], [], 0
    while after_the_end < 2:
        after_the_end += all(position.is_over for position in positions)
        rolls.append(draw_rolls())
        actions.append(rng.integers(-2, game.actions + 2, games))  # kept for games that are over
        for index, position in enumerate(positions):
            if position.is_over:
                continue
            mask = position.action_mask()
            if index < forfeits and len(actions) > index + 1:
                actions[-1][index] = [-1, game.actions, *np.flatnonzero(mask == 0)[::-1], -9][
                    min(index, 2 + np.count_nonzero(mask == 0))
                ]
                flow.forfeit(game, position.row)
                continue
            takes_extra = mask[game.cells :].any() and index % 2
            actions[-1][index] = game.cells if takes_extra else rng.choice(np.flatnonzero(mask))
            _roll(position.play(actions[-1][index], roll=False), rolls[-1][index])
        rows.append([position.row.copy() for position in positions])
    return Script(np.array(rows), np.array([actions[0], *actions]), np.array(rolls))


def replay(env, actions, rolls):
    """Every state of one game, stacked, with what each player sees of it."""
    key = jax.random.key(0)

    def step(state, scripted):
        return env.step(state, scripted[0], key, rolls=scripted[1]), state

    # One more step than the script has, so that the last state comes out too.
    scripted = jnp.roll(actions, -1), jnp.roll(rolls, -1, axis=0)
    _, states = jax.lax.scan(step, env.init(key, rolls=rolls[0]), scripted)
    observe = jax.vmap(jax.vmap(env.observe, (None, 0)), (0, None))
    return states, observe(states, jnp.arange(env.num_players))


def check(game, script, **options):
    """Returns the states, by step and then by game."""
    env = omega_env.jax.make(game, **options)
    run = jax.jit(jax.vmap(functools.partial(replay, env), in_axes=1, out_axes=1))
    states, views = jax.device_get(run(script.actions, script.rolls))
    steps, games, _ = script.rows.shape
    rows = script.rows.reshape(steps * games, -1)

    np.testing.assert_array_equal([position.row for position in states.to_positions()], rows)
    status = script.rows[..., STATUS]
    is_over = status >= FINISHED
    np.testing.assert_array_equal(states.current_player, script.rows[..., PLAYER])
    np.testing.assert_array_equal(states.truncated, status == TRUNCATED)
    np.testing.assert_array_equal(states.terminated, is_over & (status != TRUNCATED))
    np.testing.assert_array_equal(states._step_count[1:], np.cumsum(~is_over, axis=0)[:-1])

    observer = Observer(game, flat=options.get("flat", False))
    observations, masks = observer.observe(rows)
    assert states.observation.dtype == observations.dtype
    assert states.observation.shape == (steps, games, *env.observation_shape)
    np.testing.assert_allclose(np.concatenate(states.observation), observations, atol=1e-6)
    np.testing.assert_array_equal(
        states.legal_action_mask, masks.reshape(steps, games, -1) | is_over[..., None]
    )
    for player in range(game.players):
        seen, _ = observer.observe(rows, np.full(len(rows), player))
        np.testing.assert_allclose(np.concatenate(views[:, :, player]), seen, atol=1e-6)

    payer = Payer(game, options.get("reward", "win"), options.get("shaped", False))
    paid = np.zeros((games, game.players))
    rewards = [paid.copy(), *(payer.pay(step_rows, paid) for step_rows in script.rows[1:])]
    np.testing.assert_allclose(states.rewards, rewards, atol=2e-5)
    return states
