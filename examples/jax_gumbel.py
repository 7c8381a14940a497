"""Self-play on Omega with mctx's Gumbel search. Playing, searching and learning are one jit call.

The network then plays alone, with no search: against an opponent inside jit, and on the ladder.
This needs the `jax` extra and mctx.
"""

import argparse
import functools
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array
from jax.example_libraries import optimizers

import omega_env.jax
import omega_env.ladder
from omega_env.jax import Env, State

Weights = dict[str, Array]

AROUND = (0, 0), (0, -1), (-1, -1), (-1, 0), (0, 1), (1, 1), (1, 0)  # a cell and its neighbours
WIDTH = 32
EPOCHS = 4
SAVED = "jax_gumbel.npz"
MATCH_SEED = 1_000_000  # far from the seeds that training uses
start_adam, adam, weights_in = optimizers.adam(0.01)


def first_weights(env: Env, key: Array) -> Weights:
    kernel = jax.nn.initializers.he_normal()(key, (len(AROUND) * env.observation_shape[-1], WIDTH))
    return {"kernel": kernel, "policy": jnp.zeros(WIDTH), "value": jnp.zeros(WIDTH)}


def network(env: Env, weights: Weights, planes: Array, masks: Array) -> tuple[Array, Array]:
    """Masked logits, and what the mover expects to earn from here on."""
    # One hexagonal convolution. The padding stands for the neighbours that are off the board.
    grid, games = env.game.grid, len(planes)
    by_cell = planes.reshape(games, grid.squares, -1)[:, grid.square_of]
    patches = jnp.pad(by_cell, ((0, 0), (0, 1), (0, 0)))[:, grid.neighbours(AROUND)]
    cells = jax.nn.relu(patches.reshape(games, len(grid), -1) @ weights["kernel"])
    return jnp.where(masks, cells @ weights["policy"], -1e9), cells.mean(1) @ weights["value"]


def step(env: Env, state: State, actions: Array) -> tuple[State, Array, Array]:
    """The next states, the movers' rewards, and what turns the next value into the mover's."""
    after = jax.vmap(env.step)(state, actions)
    rewards = after.rewards[jnp.arange(len(actions)), state.current_player]
    # A turn is two steps by one player, so the sign flips only when the mover changes.
    signs = jnp.where(after.current_player == state.current_player, 1.0, -1.0)
    return after, rewards, jnp.where(after.terminated, 0.0, signs)


def search(env: Env, weights: Weights, key: Array, state: State, simulations: int) -> Any:
    def expand(weights: Weights, _: Array, actions: Array, state: State) -> tuple[Any, State]:
        after, rewards, discounts = step(env, state, actions)
        logits, values = network(env, weights, after.observation, after.legal_action_mask)
        leaf = mctx.RecurrentFnOutput(
            reward=rewards, discount=discounts, prior_logits=logits, value=values
        )
        return leaf, after

    logits, values = network(env, weights, state.observation, state.legal_action_mask)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=state)
    return mctx.gumbel_muzero_policy(
        weights, key, root, expand, simulations, invalid_actions=~state.legal_action_mask
    )


def iterate(env: Env, games: int, simulations: int, learner: Any, key: Array) -> tuple[Any, Array]:
    """Play a batch of whole games and learn from them. Returns the learner and its mean loss."""
    start_key, play_key, order_key = jax.random.split(key, 3)
    weights = weights_in(learner[1])

    def play(state: State, key: Array) -> tuple[State, tuple[Array, ...]]:
        found = search(env, weights, key, state, simulations)
        after, rewards, discounts = step(env, state, found.action)
        seen = state.observation, state.legal_action_mask, found.action_weights
        return after, (*seen, rewards, discounts)

    def add_up(later: Array, paid: tuple[Array, Array]) -> tuple[Array, Array]:
        returns = paid[0] + paid[1] * later
        return returns, returns

    def loss(weights: Weights, planes: Array, masks: Array, policy: Array, returns: Array) -> Array:
        logits, values = network(env, weights, planes, masks)
        cross_entropy = -(policy * jax.nn.log_softmax(logits)).sum(axis=1)
        return (cross_entropy + 0.1 * (values - returns) ** 2).mean()

    start = jax.vmap(env.init)(jax.random.split(start_key, games))
    # A game ends when no whole round of four stones fits.
    keys = jax.random.split(play_key, env.game.cells // 4 * 4)
    _, (*seen, rewards, discounts) = jax.lax.scan(play, start, keys)
    _, returns = jax.lax.scan(add_up, jnp.zeros(games), (rewards, discounts), reverse=True)
    samples = [array.reshape(-1, *array.shape[2:]) for array in (*seen, returns)]

    def learn(learner: Any, chosen: Array) -> tuple[Any, Array]:
        updates, optimiser = learner
        batch = (array[chosen] for array in samples)
        error, gradients = jax.value_and_grad(loss)(weights_in(optimiser), *batch)
        return (updates + 1, adam(updates, gradients, optimiser)), error

    batches = jax.random.randint(order_key, (EPOCHS * len(keys), games), 0, returns.size)
    learner, errors = jax.lax.scan(learn, learner, batches)
    return learner, errors.mean()


def wins_against(opponent: Any, env: Env, games: int, weights: Weights) -> Array:
    seats = jnp.arange(games) % 2  # player 0 always starts, so take each seat in turn

    def play(state: State, key: Array) -> tuple[State, Array]:
        logits, _ = network(env, weights, state.observation, state.legal_action_mask)
        is_own = state.current_player == seats
        actions = jnp.where(is_own, logits.argmax(axis=1), opponent(state, key, where=~is_own))
        after = jax.vmap(env.step)(state, actions)
        return after, after.rewards[jnp.arange(games), seats]

    start_key, play_key = jax.random.split(jax.random.key(MATCH_SEED))
    start = jax.vmap(env.init)(jax.random.split(start_key, games))
    _, rewards = jax.lax.scan(play, start, jax.random.split(play_key, env.game.cells))
    return (rewards.sum(axis=0) > 0).sum()


def as_agent(env: Env, weights: Weights) -> omega_env.agents.BatchAgent:
    def logits(planes: Array, masks: Array) -> Array:
        return network(env, weights, planes, masks)[0]

    return omega_env.policy_agent(jax.jit(logits), batch_size=64)  # one size, so it is traced once


class Saved:
    """What `--save` wrote, for `omega rate python:examples.jax_gumbel:Saved`."""

    def __init__(self) -> None:
        weights = dict(np.load(SAVED))
        env = omega_env.jax.make("omega", size=int(weights.pop("size")))
        self.act_batch = as_agent(env, weights).act_batch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"size": 5, "iterations": 12, "envs": 32, "simulations": 8, "games": 400, "seed": 0}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    parser.add_argument("--opponent", default="random", help="default: %(default)s")
    parser.add_argument("--save", action="store_true", help=f"write the weights to {SAVED}")
    flags = parser.parse_args()
    if min(flags.iterations, flags.envs, flags.simulations, flags.games) < 1:
        parser.error("--iterations, --envs, --simulations and --games must be at least 1")
    try:
        # With a reward for every step, even a short search finds better moves than the network.
        env = omega_env.jax.make("omega", size=flags.size, reward="margin", shaped=True)
        plain = omega_env.jax.make(env.game)
        opponent = plain.policy(flags.opponent)
    except omega_env.InputError as error:
        parser.error(str(error))

    def train(key: Array) -> tuple[Weights, Array]:
        weights_key, key = jax.random.split(key)
        learner = 0, start_adam(first_weights(env, weights_key))
        iteration = functools.partial(iterate, env, flags.envs, flags.simulations)
        learner, losses = jax.lax.scan(iteration, learner, jax.random.split(key, flags.iterations))
        return weights_in(learner[1]), losses

    weights, losses = jax.jit(train)(jax.random.key(flags.seed))
    print("loss by iteration:", *(f"{loss:.2f}" for loss in losses.tolist()))
    if flags.save:
        np.savez(SAVED, size=flags.size, **weights)
    match = functools.partial(wins_against, opponent, plain, flags.games)
    wins = int(jax.jit(match)(weights))
    print(
        f"Gumbel self-play against {flags.opponent}: {wins} wins, 0 draws, "
        f"{flags.games - wins} losses ({wins / flags.games:.1%} of {flags.games} games)"
    )
    if any(ladder.game == env.game for ladder in omega_env.ladder.ladders()):
        rated = omega_env.ladder.rate(as_agent(env, weights), env.game, seed=1000)
        print(f"rating: {rated.rating:.0f} on {rated.ladder}, from {rated.games:,} games")


if __name__ == "__main__":
    main()
