"""What a search on a batch does in each round."""

from typing import Any

import numpy as np

import omega_env
from benchmarks.ours import random_legal
from benchmarks.timing import Work


def search_rounds(game: str, games: int, steps: int, **options: Any) -> Work:
    """Gather shuffled states, set them and step, once for each step of a random game."""
    batch = omega_env.make_batch(game, games, autoreset=False, **options)
    rng, script = np.random.default_rng(0), []
    step = batch.reset(seed=0)
    for _ in range(steps):
        parents, actions = rng.permutation(games), random_legal(step.action_mask, rng)
        script.append((batch.get_state(), parents, actions[parents]))
        step = batch.step(actions)

    def work() -> int:
        for states, parents, actions in script:
            batch.set_state(states[parents])
            step = batch.step(actions)  # noqa: F841 - held during the next round, as a user would
        return games * steps

    return work
