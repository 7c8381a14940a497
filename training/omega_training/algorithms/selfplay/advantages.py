"""Estimating advantages and returns from a rollout, for every player at once."""

import numpy as np

from omega_env.arrays import Array, Flags, Floats, Ints


def gae(values: Floats, rewards: Floats, dones: Flags, gae_lambda: float) -> Floats:
    """Generalised advantage estimates (Schulman et al., 2016) for every player, with γ = 1.

    Args:
        values: (steps + 1, games, players), before each step and after the last.
        rewards: (steps, games, players).
        dones: (steps, games), whether the step ended its game.
        gae_lambda: λ.
    """
    non_terminal = ~dones[..., None]
    advantages: Array = rewards + non_terminal * values[1:] - values[:-1]  # the TD errors, δ
    for t in reversed(range(len(rewards) - 1)):
        advantages[t] += gae_lambda * non_terminal[t] * advantages[t + 1]
    return advantages


def luck_of_actions(td_errors: Floats, log_odds: Floats, movers: Ints) -> Floats:
    """What each player gained from the sampling of each action, by a least-squares line.

    An entropy bonus makes an action's log-probability proportional to its advantage, so it
    foretells much of the TD error. `log_odds` average to zero under the policy, which makes the
    result a control variate, as in direct advantage estimation (Pan et al., 2022).

    Args:
        td_errors: (steps, games, players).
        log_odds: (steps, games), each action's log-probability plus its policy's entropy.
        movers: (steps, games).
    """
    covariances = np.einsum("tg,tgs->s", log_odds, by_seat(td_errors, movers))
    slopes = covariances / (np.square(log_odds).sum() + np.float32(1e-6))
    return by_seat(log_odds[..., None] * slopes, -movers)  # which turns seats back into players


def by_seat(by_player: Floats, movers: Ints) -> Floats:
    """From (..., players) to (..., seats), which count from the mover's."""
    players = by_player.shape[-1]
    return np.take_along_axis(by_player, (np.arange(players) + movers[..., None]) % players, -1)


def normalised(advantages: Floats) -> Floats:
    scaled: Floats = (advantages - advantages.mean()) / (advantages.std() + np.float32(1e-8))
    return scaled
