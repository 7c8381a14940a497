"""Generalised advantage estimation (Schulman et al., 2016), for every player at once."""

import numpy as np

from omega_env.arrays import Array, Flags, Floats, Ints


def by_seat(by_player: Floats, movers: Ints) -> Floats:
    """From (..., players) to (..., seats), which count from the mover's."""
    players = by_player.shape[-1]
    return np.take_along_axis(by_player, (np.arange(players) + movers[..., None]) % players, -1)


def advantages(estimates: Floats, rewards: Floats, ended: Flags, blend: float) -> Floats:
    """How much better each step went than was estimated, with no discount and λ = `blend`.

    Args:
        estimates: (steps + 1, games, players), of the reward to come before each step and after
            the last.
        rewards: (steps, games, players).
        ended: (steps, games), whether the step ended its game.
    """
    goes_on = ~ended[..., None]
    surprises: Array = rewards + goes_on * estimates[1:] - estimates[:-1]
    for step in range(len(rewards) - 2, -1, -1):
        surprises[step] += blend * goes_on[step] * surprises[step + 1]
    return surprises
