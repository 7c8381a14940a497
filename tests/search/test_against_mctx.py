"""Our Gumbel search beside DeepMind's, with the same priors, values and noise.

mctx has one value for two players and no chance nodes, so this is two-player Omega. It is without
the pie rule, since our root always tries the swap.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import omega_env.jax
from omega_env import Position
from omega_env.batching.planes import Observer
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import PLAYER
from omega_env.search import gumbel
from tests.envs.tables import random_game

mctx = pytest.importorskip("mctx")

ENV = omega_env.jax.make("omega", size=3)
GAME = ENV.game
PRIME = 4093
MIXER = np.random.default_rng(0).integers(PRIME, size=(200, GAME.actions + 1), dtype=np.int32)


def network(planes):
    """Logits, and the mover's chance: arbitrary, but the same to the bit in NumPy and JAX."""
    hashes = (planes.reshape(len(planes), -1).astype(np.int32) @ MIXER % PRIME) ** 2 % PRIME
    fractions = hashes.astype(np.float32) / 4096
    return 4 * fractions[:, 1:], fractions[:, 0]


def evaluate(rows):
    planes, masks = Observer(GAME).observe(rows)
    logits, own = network(planes)
    is_mover = rows[:, PLAYER, None] == np.arange(2)
    return np.where(masks, logits, -np.inf), np.where(is_mover, own[:, None], 1 - own[:, None])


def judge(states):
    logits, own = network(states.observation)
    return jnp.where(states.legal_action_mask, logits, -1e30), 2 * own - 1


def expand(_, __, actions, states):
    after = jax.vmap(ENV.step)(states, actions)
    logits, values = judge(after)
    signs = jnp.where(after.current_player == states.current_player, 1.0, -1.0)
    leaves = mctx.RecurrentFnOutput(
        reward=after.rewards[jnp.arange(len(actions)), states.current_player],
        discount=jnp.where(after.terminated, 0.0, signs),
        prior_logits=logits,
        value=values,
    )
    return leaves, after


def search_with_mctx(settings, states):
    logits, values = judge(states)
    return mctx.gumbel_muzero_policy(
        None,
        jax.random.key(0),
        mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states),
        expand,
        settings.simulations,
        invalid_actions=~states.legal_action_mask,
        # Its values run from -1 to 1, which is twice the span of our probabilities.
        qtransform=functools.partial(
            mctx.qtransform_completed_by_mix_value,
            value_scale=settings.value_scale / 2,
            rescale_values=False,
        ),
        max_num_considered_actions=settings.considered,
        gumbel_scale=settings.noise,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"simulations": 48, "considered": 12, "value_scale": 0.1},
        {"simulations": 10, "noise": 0.5},  # too few to try all that it would consider
    ],
    ids=lambda options: f"{options['simulations']} simulations",
)
def test_the_same_action_and_improved_policy(options, monkeypatch):
    """From every step of a game, so with few actions left and with ends in reach too."""
    settings = gumbel.Settings(**options)
    games = [random_game(GAME, seed)[0] for seed in range(4)]
    positions = [Position.from_moves(GAME, moves[:step]) for moves in games for step in range(16)]
    rows = np.array([position.row for position in positions])
    streams = consecutive_streams(0, len(rows), FOR_AGENTS)
    noise = gumbel.noise(streams.copy(), GAME.actions)
    monkeypatch.setattr(jax.random, "gumbel", lambda *_, **__: jnp.asarray(noise))

    ours = gumbel.search(GAME, rows, streams.copy(), evaluate, settings)
    states = jax.tree.map(lambda *each: np.stack(each), *map(ENV.from_position, positions))
    theirs = jax.jit(functools.partial(search_with_mctx, settings))(states)
    np.testing.assert_array_equal(ours.actions, theirs.action)
    np.testing.assert_allclose(ours.policy, theirs.action_weights, atol=1e-4)

    noiseless = gumbel.search(GAME, rows, streams, evaluate, settings._replace(noise=0.0))
    assert np.any(noiseless.actions != ours.actions)
