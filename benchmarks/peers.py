"""The same work in other packages, on their games of like size."""

from typing import Any

import pgx
import pyspiel
from pettingzoo.classic.connect_four import connect_four

from benchmarks.jax_step import step_loop
from benchmarks.ours import aec_loop
from benchmarks.timing import Work


def pettingzoo_loop() -> Work:
    return aec_loop(connect_four.env())


def pgx_loop(name: Any, games: int, steps: int) -> Work:
    """Pgx is spared restarting its games, and is waited for only after the last step."""
    return step_loop(pgx.make(name), games, steps)


def open_spiel_search(simulations: int) -> Work:
    game = pyspiel.load_game("havannah(board_size=5)")
    playouts = pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=0)
    bot = pyspiel.MCTSBot(game, playouts, 2.0, simulations, 1000, False, 0, False)

    def work() -> int:
        bot.step(game.new_initial_state())
        return simulations

    return work
