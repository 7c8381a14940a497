"""The same work in other packages, on their games of like size."""

from typing import Any

import jax
import numpy as np
import pgx
import pyspiel
from pettingzoo.classic.connect_four import connect_four

from benchmarks.ours import aec_loop, random_legal
from benchmarks.timing import Work


def pettingzoo_loop() -> Work:
    return aec_loop(connect_four.env())


def pgx_loop(name: Any, games: int, steps: int) -> Work:
    """Pgx is spared restarting its games, and is waited for only after the last step."""
    env, rng = pgx.make(name), np.random.default_rng(0)
    step = jax.jit(jax.vmap(env.step))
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


def open_spiel_search(simulations: int) -> Work:
    game = pyspiel.load_game("havannah(board_size=5)")
    playouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=0)
    bot = pyspiel.MCTSBot(game, playouts, 2.0, simulations, 1000, False, 0, False)

    def work() -> int:
        bot.step(game.new_initial_state())
        return simulations

    return work
