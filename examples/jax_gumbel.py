"""Self-play on Omega with mctx's Gumbel search. Playing, searching and learning are one jit call.

The network then plays alone, with no search: against an opponent inside jit, and on the ladder.
With --expert nothing is trained, and the shipped expert searches under mctx instead.
This needs the `jax` extra, mctx and optax.
"""

import argparse
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import mctx
import optax
from jax import Array
from jax_ppo import Learner, Params, game_length, make_optimiser

import omega_env.jax
import omega_env.ladder
from omega_env.jax import Env, Network, State

#: From states to masked logits, and what the movers expect to earn from there on.
Evaluate = Callable[[State], tuple[Array, Array]]

BATCH_SIZE = 128
LEARNING_RATE = 1.5e-2  # at the start
VALUE_LAMBDA = 0.8
VALUE_WEIGHT = 3.0
MATCH_SEED = 1_000_000  # far from the seeds that training uses


def by_margin(network: Network, params: Params, states: State) -> tuple[Array, Array]:
    logits, margins, _ = network.apply(params, states.observation)
    return jnp.where(states.legal_action_mask, logits, -1e9), margins[:, 0]


def by_win(network: Network, params: Params, states: State) -> tuple[Array, Array]:
    logits, _, win_logits = network.apply(params, states.observation)
    return jnp.where(states.legal_action_mask, logits, -1e9), 2 * jax.nn.softmax(win_logits)[
        :, 0
    ] - 1


def step(env: Env, states: State, actions: Array) -> tuple[State, Array, Array]:
    """The next states, the movers' rewards, and what turns the next value into the mover's."""
    after = jax.vmap(env.step)(states, actions)
    rewards = after.rewards[jnp.arange(len(actions)), states.current_player]
    # A turn is two steps by one player, so the sign flips only when the mover changes.
    signs = jnp.where(after.current_player == states.current_player, 1.0, -1.0)
    return after, rewards, jnp.where(after.terminated, 0.0, signs)


def search(
    env: Env, evaluate: Evaluate, simulations: int, states: State, key: Array, noise: float = 1.0
) -> Any:
    def expand(_: None, key: Array, actions: Array, states: State) -> tuple[Any, State]:
        after, rewards, discounts = step(env, states, actions)
        logits, values = evaluate(after)
        leaf = mctx.RecurrentFnOutput(
            reward=rewards, discount=discounts, prior_logits=logits, value=values
        )
        return leaf, after

    logits, values = evaluate(states)
    root = mctx.RootFnOutput(prior_logits=logits, value=values, embedding=states)
    # The values are on one scale throughout a game, so they need no rescaling at each node.
    completed = functools.partial(mctx.qtransform_completed_by_mix_value, rescale_values=False)
    return mctx.gumbel_muzero_policy(
        None,
        key,
        root,
        expand,
        simulations,
        invalid_actions=~states.legal_action_mask,
        qtransform=completed,
        max_num_considered_actions=8,
        gumbel_scale=noise,
    )


def self_play(
    env: Env, evaluate: Evaluate, games: int, simulations: int, key: Array
) -> list[Array]:
    """From whole games: the planes, masks, the search's policies, and the movers' returns."""

    def play(states: State, key: Array) -> tuple[State, tuple[Array, ...]]:
        found = search(env, evaluate, simulations, states, key)
        after, rewards, discounts = step(env, states, found.action)
        seen = states.observation, states.legal_action_mask, found.action_weights
        return after, (*seen, found.search_tree.raw_values[:, 0], rewards, discounts)

    def add_up(later: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        values, rewards, discounts = step
        returns = rewards + discounts * later
        return VALUE_LAMBDA * returns + (1 - VALUE_LAMBDA) * values, returns

    starting, playing = jax.random.split(key)
    start = jax.vmap(env.init)(jax.random.split(starting, games))
    keys = jax.random.split(playing, game_length(env))
    _, (planes, masks, policies, *paid) = jax.lax.scan(play, start, keys)
    _, returns = jax.lax.scan(add_up, jnp.zeros(games), tuple(paid), reverse=True)
    return [array.reshape(-1, *array.shape[2:]) for array in (planes, masks, policies, returns)]


def iterate(
    env: Env,
    network: Network,
    games: int,
    simulations: int,
    learner: Learner,
    key: Array,
    done: Array,
) -> Learner:
    """Play a batch of games, and learn from them. `done` is the share of the run that is past."""
    playing, choosing = jax.random.split(key)
    evaluate = functools.partial(by_margin, network, learner[0])
    samples = self_play(env, evaluate, games, simulations, playing)
    rate = LEARNING_RATE * (1 + jnp.cos(jnp.pi * done)) / 2

    def loss(params: Params, planes: Array, masks: Array, policies: Array, returns: Array) -> Array:
        logits, margins, _ = network.apply(params, planes)
        policy_loss = optax.softmax_cross_entropy(jnp.where(masks, logits, -1e9), policies)
        return (policy_loss + VALUE_WEIGHT * (margins[:, 0] - returns) ** 2).mean()

    def update(learner: Learner, chosen: Array) -> tuple[Learner, None]:
        params, state = learner
        gradients = jax.grad(loss)(params, *(array[chosen] for array in samples))
        changes, state = make_optimiser(rate).update(gradients, state, params)
        return (optax.apply_updates(params, changes), state), None

    count = len(samples[0])
    chosen = jax.random.randint(choosing, (max(1, count // BATCH_SIZE), BATCH_SIZE), 0, count)
    learner, _ = jax.lax.scan(update, learner, chosen)
    return learner


def new_learner(network: Network, key: Array) -> Learner:
    params = network.init(key)
    return params, make_optimiser(LEARNING_RATE).init(params)


def train(
    env: Env, network: Network, iterations: int, games: int, simulations: int, key: Array
) -> Params:
    def advance(learner: Learner, given: tuple[Array, Array]) -> tuple[Learner, None]:
        return iterate(env, network, games, simulations, learner, *given), None

    starting, training = jax.random.split(key)
    schedule = jax.random.split(training, iterations), jnp.arange(iterations) / iterations
    learner: Learner = jax.lax.scan(advance, new_learner(network, starting), schedule)[0]
    return learner[0]


def wins(env: Env, choose: Callable[[State, Array], Array], opponent: Any, games: int) -> Array:
    seats = jnp.arange(games) % 2  # player 0 always starts, so take each seat in turn

    def play(states: State, key: Array) -> tuple[State, Array]:
        is_own, (own_key, other_key) = states.current_player == seats, jax.random.split(key)
        actions = jnp.where(is_own, choose(states, own_key), opponent(states, other_key, ~is_own))
        after = jax.vmap(env.step)(states, actions)
        return after, after.rewards[jnp.arange(games), seats]

    starting, playing = jax.random.split(jax.random.key(MATCH_SEED))
    start = jax.vmap(env.init)(jax.random.split(starting, games))
    _, rewards = jax.lax.scan(play, start, jax.random.split(playing, env.game.cells))
    return (rewards.sum(axis=0) > 0).sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"size": 5, "iterations": 50, "envs": 32, "simulations": 8, "games": 200, "seed": 0}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    parser.add_argument("--opponent", default="heuristic", help="default: %(default)s")
    parser.add_argument("--expert", action="store_true", help="search with expert's weights")
    parser.add_argument("--out", default="jax_gumbel.safetensors", help="default: %(default)s")
    flags = parser.parse_args()
    if min(flags.iterations, flags.envs, flags.simulations, flags.games) < 1:
        parser.error("--iterations, --envs, --simulations and --games must be at least 1")
    try:
        env = omega_env.jax.make("omega", size=flags.size, planes="groups", opening=2)
        opponent = env.policy(flags.opponent)
    except omega_env.InputError as error:
        parser.error(str(error))
    network = omega_env.jax.make_network(env)

    if flags.expert:
        evaluate = functools.partial(by_win, network, network.load("expert"))
    else:
        # With a reward for every step, even a short search finds better moves than the network.
        shaped = omega_env.jax.make(env.game, planes="groups", reward="margin", shaped=True)
        sizes = flags.iterations, flags.envs, flags.simulations
        params = jax.jit(functools.partial(train, shaped, network, *sizes))(
            jax.random.key(flags.seed)
        )
        network.save(params, flags.out)
        evaluate = functools.partial(by_margin, network, params)

    def choose(states: State, key: Array) -> Array:
        if flags.expert:
            return jnp.asarray(search(env, evaluate, flags.simulations, states, key, 0).action)
        return evaluate(states)[0].argmax(axis=1)

    won = int(jax.jit(functools.partial(wins, env, choose, opponent, flags.games))())
    print(
        f"{'expert under mctx' if flags.expert else 'Gumbel self-play'} against {flags.opponent}: "
        f"{won} wins of {flags.games} games"
    )
    if not flags.expert and any(ladder.game == env.game for ladder in omega_env.ladder.ladders()):
        print(omega_env.ladder.rate(flags.out, seed=1000).quote)


if __name__ == "__main__":
    main()
