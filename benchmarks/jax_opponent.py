"""Games against an agent in JAX and in the vector env: `python -m benchmarks.jax_opponent`."""

import argparse

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import omega_env.jax
from benchmarks.ours import random_legal
from benchmarks.timing import Work, median_rates
from omega_env.envs.vector import NativeVectorEnv
from omega_env.games.omega.game import Omega
from omega_env.jax import State


def in_jax(game: Omega, opponent: str, games: int) -> Work:
    """Whole games in one `jit` call, with a random learner that has each seat in half of them."""
    env, seats = omega_env.jax.make(game), jnp.arange(games) % game.players
    reply = env.policy(opponent)

    def step(states: State, key: Array) -> tuple[State, None]:
        own_key, reply_key = jax.random.split(key)
        own = jax.random.categorical(own_key, jnp.log(states.legal_action_mask))
        is_reply = states.current_player != seats
        actions = jnp.where(is_reply, reply(states, reply_key, where=is_reply), own)
        return jax.vmap(env.step)(states, actions), None

    def play(key: Array) -> Array:
        start = jax.vmap(env.init)(jax.random.split(key, games))
        return jax.lax.scan(step, start, jax.random.split(key, game.stones))[0].terminated.sum()

    compiled = jax.jit(play)
    return lambda: int(compiled(jax.random.key(0)))


def in_vector_env(game: Omega, opponent: str, games: int) -> Work:
    envs, rng = NativeVectorEnv(game, games, opponent=opponent), np.random.default_rng(0)

    def work() -> int:
        _, infos = envs.reset(seed=0)
        for _ in range(game.stones // game.players):
            _, _, terminated, _, infos = envs.step(random_legal(infos["action_mask"], rng))
        return int(terminated.sum())

    return work


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.jax_opponent", description=__doc__)
    parser.add_argument("--opponent", default="expert", help="default: %(default)s")
    parser.add_argument("--size", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=256, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=7, help="timings of which each is the median")
    args = parser.parse_args()
    if min(args.rounds, args.games) < 1:
        parser.error("--games and --rounds must be at least 1")

    given = Omega(size=args.size), args.opponent, args.games
    jax_rate, vector_rate = median_rates([in_jax(*given), in_vector_env(*given)], args.rounds)
    print(
        f"{args.games:,} games against {args.opponent} on side {args.size}: "
        f"{args.games / jax_rate:.3f} s in JAX, and {args.games / vector_rate:.3f} s in the vector "
        f"env; {vector_rate / jax_rate:.2f}× the time, against a target of at most 2×"
    )


if __name__ == "__main__":
    main()
