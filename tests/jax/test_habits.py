"""What people do with Pgx's states and with JAX's settings."""

import flax.serialization
import jax
import numpy as np
import pytest

import omega_env.jax

KEY = jax.random.key(0)


def test_flax_saves_and_restores_a_state():
    env = omega_env.jax.make("omega", size=2)
    step = jax.jit(env.step)
    start = jax.jit(env.init)(KEY)
    saved = step(start, 3)
    stored = flax.serialization.to_bytes({"games": saved})
    restored = flax.serialization.from_bytes({"games": start}, stored)["games"]
    assert restored.to_position() == saved.to_position() != start.to_position()
    assert jax.tree.all(jax.tree.map(np.array_equal, step(restored, 4), step(saved, 4)))


@pytest.mark.parametrize("game", ["omega", "oomw"])
def test_the_strictest_settings_change_no_type(game):
    env = omega_env.jax.make(game, reward="margin", shaped=True, opening=2)
    opponent = env.policy("random")

    def play(key):
        starting, choosing, rolling = jax.random.split(key, 3)
        state = env.init(starting)
        return env.step(state, opponent(state, choosing), rolling), env.observe(state, 1)

    def types():
        return jax.tree.leaves(
            jax.eval_shape(jax.vmap(play), jax.random.split(jax.random.key(0), 2))
        )

    usual = types()
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert types() == usual
    with jax.debug_key_reuse(True), jax.enable_x64(True):
        assert types() == usual
