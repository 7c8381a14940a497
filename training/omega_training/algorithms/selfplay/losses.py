"""PPO's loss (Schulman et al., 2017), with a value and a win probability for each seat.

It is compiled, with its gradient written out, so that a compiled network can take a position
forwards and backwards while it is still in the processor's cache.
"""

import math
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Mask, Planes
from omega_env.jit import helper, inlined, kernel

LOSSES = ("policy_loss", "entropy", "value_loss", "win_loss", "approx_kl")
_POLICY, _ENTROPY, _VALUE, _WIN, _KL = range(len(LOSSES))


class Samples(NamedTuple):
    """Step by step, and within a step game by game. Seats count from the mover's."""

    observations: Planes  # (N, squares, planes)
    masks: Mask
    actions: Ints
    log_probabilities: Floats  # of those actions, when they were taken
    advantages: Floats
    returns: Floats  # (N, seats): the targets of the values
    win_returns: Floats  # (N, seats): the targets of the win probabilities

    def take(self, chosen: slice) -> "Samples":
        return Samples._make(part[chosen] for part in self)


class Objective(NamedTuple):
    clip_range: float
    entropy_weight: float
    value_weight: float
    win_weight: float


@inlined
def softmax(logits: Floats, mask: Mask | None, probabilities: Floats) -> float:
    """Returns what to take from a logit to get the logarithm of its probability."""
    top, total = np.float32(-np.inf), 0.0
    for index in range(len(logits)):
        top = max(top, logits[index] if mask is None or mask[index] else top)
    for index in range(len(logits)):
        counts = mask is None or mask[index] != 0
        probabilities[index] = math.exp(logits[index] - top) if counts else 0
        total += probabilities[index]
    for index in range(len(logits)):
        probabilities[index] *= np.float32(1 / total)
    return float(top + math.log(total))


@inlined
def entropy_of(logits: Floats, log_total: float, probabilities: Floats) -> float:
    """From what `softmax` has found."""
    entropy = 0.0
    for index in range(len(logits)):
        entropy -= probabilities[index] * (logits[index] - log_total) if probabilities[index] else 0
    return entropy


@inlined
def _policy_losses(
    objective: Objective, samples: Samples, i: int, logits: Floats, d_logits: Floats, losses: Array
) -> None:
    """The clipped surrogate objective, and the entropy bonus."""
    action, advantage = samples.actions[i], samples.advantages[i]
    policy = d_logits  # until the last loop, which turns each probability into its gradient
    log_total = softmax(logits, samples.masks[i], policy)
    log_ratio = logits[action] - log_total - samples.log_probabilities[i]
    ratio = math.exp(log_ratio)
    clipped = min(max(ratio, 1 - objective.clip_range), 1 + objective.clip_range)
    entropy = entropy_of(logits, log_total, policy)
    losses[_POLICY] = -min(ratio * advantage, clipped * advantage)
    losses[_ENTROPY], losses[_KL] = entropy, log_ratio**2 / 2

    d_log_ratio = -ratio * advantage if ratio * advantage <= clipped * advantage else 0.0
    for other in range(len(logits)):
        log_probability = logits[other] - log_total if policy[other] else 0.0
        d_logits[other] *= objective.entropy_weight * (entropy + log_probability) - d_log_ratio
    d_logits[action] += d_log_ratio


@helper
def sample_losses(
    objective: Objective,
    samples: Samples,
    i: int,
    outputs: Floats,
    d_outputs: Floats,
    losses: Array,
) -> None:
    """Write the `LOSSES` of sample `i`, and the gradient of their weighted sum.

    `outputs` are the logits, then the values and the win logits by seat.
    """
    actions, seats = samples.masks.shape[1], samples.returns.shape[1]
    _policy_losses(objective, samples, i, outputs[:actions], d_outputs[:actions], losses)
    win_logits, d_wins = outputs[actions + seats :], d_outputs[actions + seats :]
    log_total = softmax(win_logits, None, d_wins)
    losses[_VALUE] = losses[_WIN] = 0
    for seat in range(seats):  # a squared error for the values, and cross-entropy for who wins
        error = outputs[actions + seat] - samples.returns[i, seat]
        target = samples.win_returns[i, seat]
        losses[_VALUE] += error**2 / seats
        losses[_WIN] += target * (log_total - win_logits[seat])
        d_outputs[actions + seat] = objective.value_weight * 2 * error / seats
        d_wins[seat] = objective.win_weight * (d_wins[seat] - target)


@kernel
def batch_losses(
    objective: Objective, samples: Samples, outputs: Floats, d_outputs: Floats, losses: Array
) -> None:
    for i in range(len(outputs)):
        sample_losses(objective, samples, i, outputs[i], d_outputs[i], losses[i])
