"""Self-play PPO on Omega, in the manner of PureJaxRL: the games, their planes and every update are
one jit call. It ends by saving its agent, and rating it.

This needs the `jax` extra and optax.
"""

import argparse
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

import omega_env.jax
import omega_env.ladder
from omega_env.jax import Env, Network, State

Params = dict[str, Array]
Learner = tuple[Params, optax.OptState]

GAMES = 128  # whole ones, in each iteration
BATCH_SIZE = 512
LEARNING_RATE = 1.2e-2
ENTROPY_WEIGHTS = 0.3, 0.11  # at the start, and at the end
GAE_LAMBDA = 0.75
CLIP_RANGE = 0.2
VALUE_WEIGHT, WIN_WEIGHT = 3.0, 1.0


class Samples(NamedTuple):
    observations: Array
    masks: Array
    actions: Array
    log_probs: Array
    advantages: Array
    returns: Array  # by seat, which counts from the mover's
    winners: Array  # a seat


def game_length(env: Env) -> int:
    """A game ends when no whole round fits, in which each player places every colour."""
    return env.game.cells // env.num_players**2 * env.num_players**2


def log_policy(logits: Array, masks: Array) -> Array:
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e9))


def turned(by_player: Array, movers: Array) -> Array:
    """From players to seats. With the movers negated, from seats back to players."""
    players = by_player.shape[-1]
    return jnp.take_along_axis(by_player, (jnp.arange(players) + movers[..., None]) % players, -1)


def collect(env: Env, network: Network, params: Params, key: Array) -> Samples:
    """Play whole games, with the network in every seat."""

    def step(states: State, key: Array) -> tuple[State, tuple[Array, ...]]:
        logits, values, _ = network.apply(params, states.observation)
        log_probs = log_policy(logits, states.legal_action_mask)
        actions = jax.random.categorical(key, log_probs)
        after = jax.vmap(env.step)(states, actions)
        seen = states.observation, states.legal_action_mask, actions
        movers = states.current_player
        chosen = log_probs[jnp.arange(GAMES), actions]
        return after, (*seen, chosen, movers, turned(values, -movers), after.rewards)

    starting, playing = jax.random.split(key)
    start = jax.vmap(env.init)(jax.random.split(starting, GAMES))
    keys = jax.random.split(playing, game_length(env))
    _, (*seen, movers, values, rewards) = jax.lax.scan(step, start, keys)

    # A player moves several times in a row, so each has values and advantages of their own.
    def gae(later: Array, td_errors: Array) -> tuple[Array, Array]:
        advantages = td_errors + GAE_LAMBDA * later
        return advantages, advantages

    td_errors = rewards + jnp.append(values[1:], jnp.zeros_like(values[:1]), axis=0) - values
    _, advantages = jax.lax.scan(gae, jnp.zeros_like(values[0]), td_errors, reverse=True)
    own = turned(advantages, movers)[..., 0]
    returns = turned(advantages + values, movers)
    winners = (rewards.sum(axis=0).argmax(axis=1) - movers) % env.num_players
    arrays = *seen, (own - own.mean()) / (own.std() + 1e-8), returns, winners
    return Samples._make(array.reshape(-1, *array.shape[2:]) for array in arrays)


def loss(params: Params, network: Network, batch: Samples, entropy_weight: Array) -> Array:
    logits, values, win_logits = network.apply(params, batch.observations)
    log_probs = log_policy(logits, batch.masks)
    ratios = jnp.exp(log_probs[jnp.arange(len(logits)), batch.actions] - batch.log_probs)
    clipped = ratios.clip(1 - CLIP_RANGE, 1 + CLIP_RANGE)
    surrogate = jnp.minimum(ratios * batch.advantages, clipped * batch.advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    value_loss = jnp.square(values - batch.returns).mean(axis=1)
    win_loss = optax.softmax_cross_entropy_with_integer_labels(win_logits, batch.winners)
    critics = VALUE_WEIGHT * value_loss + WIN_WEIGHT * win_loss
    return (critics - surrogate - entropy_weight * entropy).mean()


def hidden_matrices(params: Params) -> dict[str, Any]:
    """Muon trains these, and Adam the rest."""
    wide = "stem", "hops", "pools", "groups", "hidden"
    return {
        name: optax.contrib.MuonDimensionNumbers(array.ndim - 2, array.ndim - 1)
        if name in wide
        else None
        for name, array in params.items()
    }


def make_optimiser(rate: optax.ScalarOrSchedule) -> optax.GradientTransformation:
    muon = optax.contrib.muon(
        rate,
        weight_decay=0.04,
        adam_b2=0.99,
        muon_weight_dimension_numbers=hidden_matrices,
        consistent_rms=0.2,
    )
    return optax.chain(optax.clip_by_global_norm(1.0), muon)


def train(env: Env, network: Network, steps: int, key: Array) -> Params:
    each = GAMES * game_length(env)
    iterations, batches = max(1, steps // each), max(1, each // BATCH_SIZE)
    updates = max(2, iterations * batches)
    rate = optax.warmup_cosine_decay_schedule(1e-3, LEARNING_RATE, updates // 50, updates, 1e-4)
    optimiser = make_optimiser(rate)

    def iterate(learner: Learner, given: tuple[Array, Array]) -> tuple[Learner, None]:
        key, entropy_weight = given
        playing, shuffling = jax.random.split(key)
        samples = collect(env, network, learner[0], playing)

        def update(learner: Learner, chosen: Array) -> tuple[Learner, None]:
            params, state = learner
            batch = jax.tree.map(lambda array: array[chosen], samples)
            gradients = jax.grad(loss)(params, network, batch, entropy_weight)
            changes, state = optimiser.update(gradients, state, params)
            return (optax.apply_updates(params, changes), state), None

        order = jax.random.permutation(shuffling, each)[: each // batches * batches]
        learner, _ = jax.lax.scan(update, learner, order.reshape(batches, -1))
        return learner, None

    starting, training = jax.random.split(key)
    params: Params = network.init(starting)
    schedule = jax.random.split(training, iterations), jnp.linspace(*ENTROPY_WEIGHTS, iterations)
    (params, _), _ = jax.lax.scan(iterate, (params, optimiser.init(params)), schedule)
    return params


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"size": 5, "players": 2, "steps": 1_500_000, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    parser.add_argument("--out", default="jax_ppo.safetensors", help="default: %(default)s")
    flags = parser.parse_args()
    try:
        game = omega_env.make_game("omega", size=flags.size, players=flags.players)
    except omega_env.InputError as error:
        parser.error(str(error))
    env = omega_env.jax.make(game, planes="groups", reward="margin", shaped=True)
    network = omega_env.jax.make_network(env)

    params = jax.jit(lambda key: train(env, network, flags.steps, key))(jax.random.key(flags.seed))
    network.save(params, flags.out)
    print(f"saved {flags.out}")
    if any(ladder.game == game for ladder in omega_env.ladder.ladders()):
        print(omega_env.ladder.rate(flags.out, seed=1000).quote)


if __name__ == "__main__":
    main()
