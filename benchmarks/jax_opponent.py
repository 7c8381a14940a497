"""Games against an agent in JAX and in the vector env: `python -m benchmarks.jax_opponent`."""

import argparse
import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import omega_env.jax
from benchmarks.timing import median_rates
from omega_env._utils.arrays import Array as NumpyArray
from omega_env.envs.vector import NativeVectorEnv
from omega_env.games.omega.game import Omega
from omega_env.jax import State

#: Plays whole games, and says whether the learner won each.
Play = Callable[[], NumpyArray]


def in_jax(
    game: Omega, opponent: str, seats: NumpyArray, liking: NumpyArray, on_host: bool
) -> Play:
    env = omega_env.jax.make(game)
    reply = env.policy(opponent, on_host=on_host)

    def step(states: State, key: Array) -> tuple[State, None]:
        own = (states.legal_action_mask * liking).argmax(axis=1)
        is_reply = states.current_player != seats
        actions = jnp.where(is_reply, reply(states, key, where=is_reply), own)
        return jax.vmap(env.step)(states, actions), None

    def play(key: Array) -> Array:
        start = jax.vmap(env.init)(jax.random.split(key, len(seats)))
        ends, _ = jax.lax.scan(step, start, jax.random.split(key, game.stones))
        return ends.rewards[jnp.arange(len(seats)), seats] > 0

    compiled = jax.jit(play)
    return lambda: np.asarray(compiled(jax.random.key(0)))


def in_vector_env(envs: NativeVectorEnv, steps: int, liking: NumpyArray) -> Play:
    def play() -> NumpyArray:
        _, infos = envs.reset(seed=0)
        for _ in range(steps):
            _, rewards, _, _, infos = envs.step((infos["action_mask"] * liking).argmax(axis=1))
        return np.greater(rewards, 0)

    return play


def each_way(game: Omega, opponent: str, games: int) -> dict[str, Play]:
    """In each game the learner has a seat and an order of the cells, the same each way."""
    liking = 1 + np.random.default_rng(0).random((games, game.actions), np.float32)
    envs = NativeVectorEnv(game, games, opponent=opponent)
    envs.reset(seed=0)
    seats, steps = np.array(envs.get_attr("seat")), game.stones // game.players
    return {
        "in JAX": in_jax(game, opponent, seats, liking, on_host=False),
        "in JAX with on_host": in_jax(game, opponent, seats, liking, on_host=True),
        "in the vector env": in_vector_env(envs, steps, liking),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.jax_opponent", description=__doc__)
    parser.add_argument("--opponent", default="expert", help="default: %(default)s")
    parser.add_argument("--size", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--games", type=int, default=256, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=7, help="timings of which each is the median")
    args = parser.parse_args()
    if min(args.rounds, args.games) < 1:
        parser.error("--games and --rounds must be at least 1")

    ways = each_way(Omega(size=args.size), args.opponent, args.games)
    works = [functools.partial(lambda play: len(play()), play) for play in ways.values()]
    print(f"{args.games:,} games against {args.opponent} on side {args.size}:")
    for way, rate in zip(ways, median_rates(works, args.rounds), strict=True):
        print(f"  {args.games / rate:.3f} s {way}")


if __name__ == "__main__":
    main()
