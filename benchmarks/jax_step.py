"""The JAX step beside Pgx's, on JAX's default device. `python -m benchmarks.jax_step` runs it."""

import argparse
from typing import Any

import jax
import numpy as np
import pgx

import omega_env.jax
from benchmarks.ours import batch_loop, random_legal
from benchmarks.timing import Comparison, Work, measure, short

_GAMES = 1024
_WHOLE_GAME = 124  # steps on side 7
_HEX_STEPS = 100


def step_loop(env: Any, games: int, steps: int) -> Work:
    """Any env with Pgx's interface, one `jit` call a step, replaying actions drawn beforehand.

    It is spared restarting its games, and is waited for only after the last step.
    """
    step, rng = jax.jit(jax.vmap(env.step)), np.random.default_rng(0)
    start = state = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), games))
    script = []
    for _ in range(steps):
        script.append(jax.device_put(random_legal(np.asarray(state.legal_action_mask), rng)))
        state = step(state, script[-1])

    def work() -> int:
        state = start
        for actions in script:
            state = step(state, actions)
        jax.block_until_ready(state)
        return games * steps

    return work


def comparison(games: int = _GAMES) -> Comparison:
    ours = step_loop(omega_env.jax.make("omega", size=7), games, _WHOLE_GAME)
    theirs = step_loop(pgx.make("hex"), games, _HEX_STEPS)
    return Comparison("JAX steps, side 7", "Pgx Hex 11×11", ours, theirs, 1.5)


def with_groups(size: int, games: int, rounds: int) -> str:
    """A row of the table for the planes `groups`, over whole games."""
    env = omega_env.jax.make("omega", size=size, planes="groups")
    steps = env.game.cells // 4 * 4
    compiled = batch_loop("omega", games, steps, size=size, planes="groups")
    result = measure(Comparison("", "", step_loop(env, games, steps), compiled, 1 / 8), rounds)
    states = jax.eval_shape(jax.vmap(env.init), jax.random.split(jax.random.key(0), games))
    program = jax.jit(jax.vmap(env.step)).lower(states, np.zeros(games, np.int32)).compile()
    memory = program.memory_analysis()
    megabytes = (memory.temp_size_in_bytes + memory.output_size_in_bytes) / 1e6
    rates = f"{short(result.ours)} | {short(result.theirs)} | {1 / result.ratio:.2g}×"
    return f"| {size} | {games:,} | {rates} | {megabytes:.0f} MB |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.jax_step", description=__doc__)
    parser.add_argument("--games", type=int, nargs="+", default=[_GAMES], help="sizes of batch")
    parser.add_argument("--rounds", type=int, default=7, help="timings of which each is the median")
    parser.add_argument("--gpu", action="store_true", help="fail if JAX would use the CPU")
    args = parser.parse_args()
    if min(args.rounds, *args.games) < 1:
        parser.error("--games and --rounds must be at least 1")
    if args.gpu and jax.default_backend() == "cpu":
        parser.error("JAX finds no GPU; install its build for yours, such as 'jax[cuda13]'")

    print(f"Steps a second on {jax.devices()[0].device_kind}, with JAX {jax.__version__}\n")
    print("| games | omega-env, side 7 | Pgx Hex 11×11 | ratio |\n" + "| --- " * 4 + "|")
    for games in args.games:
        result = measure(comparison(games), args.rounds)
        rates = f"{short(result.ours)} | {short(result.theirs)}"
        print(f"| {games:,} | {rates} | {result.ratio:.2f}× |", flush=True)
    print("\nWith the planes groups\n")
    print("| side | games | JAX | compiled batch | cost | JAX's memory |\n" + "| --- " * 6 + "|")
    for size, games in ((5, _GAMES), (10, 32)):
        print(with_groups(size, games, min(args.rounds, 3)), flush=True)


if __name__ == "__main__":
    main()
