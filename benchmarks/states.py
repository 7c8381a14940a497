"""What a search on a batch does in each round."""

from typing import Any

import numpy as np

import omega_env
from benchmarks.ours import random_legal
from benchmarks.timing import Work


def search_rounds(game: str, games: int, steps: int, observe: bool, **options: Any) -> Work:
    """Read the states, gather them in a new order, set them and step, all through one game."""
    batch = omega_env.make_batch(game, games, autoreset=False, **options)
    rng, script = np.random.default_rng(0), []
    batch.reset(seed=0)
    for _ in range(steps):
        parents = rng.permutation(games)
        actions = random_legal(batch.set_state(batch.get_state()[parents]).action_mask, rng)
        script.append((parents, actions))
        batch.step(actions)

    set_state: Any = batch.set_state

    def work() -> int:
        batch.reset(seed=0)
        for parents, actions in script:
            set_state(batch.get_state()[parents], observe=observe)
            step = batch.step(actions)  # noqa: F841 - held during the next round, as a user would
        return games * steps

    return work
