"""Trying a user's planes and reward on random games, before a run writes anything."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from omega_env.batching.batch import Batch, BatchStep
from omega_env.core.game import Game
from omega_env.errors import InputError

GAMES = 5  # more than the players, so that swapped axes show
_STEPS_PER_CELL = 20  # a game need not end


def random_steps(game: Game, **options: Any) -> Iterator[BatchStep]:
    """Each step of a `Batch` with these options, until one of its games ends."""
    batch, rng = Batch(game, GAMES, threads=1, **options), np.random.default_rng(0)
    step = batch.reset(0)
    for _ in range(_STEPS_PER_CELL * game.cells):
        yield step
        step = batch.step((step.action_mask + rng.random(step.action_mask.shape)).argmax(1))
        if (step.terminated | step.truncated).any():
            return


def try_options(game: Game, **options: Any) -> None:
    """Raise whatever `InputError` these options of a `Batch` meet in a whole game."""
    for step in random_steps(game, **options):
        if not np.isfinite(step.rewards).all():
            raise InputError(f"{game!r} pays a reward of NaN or infinity; check its standings")
