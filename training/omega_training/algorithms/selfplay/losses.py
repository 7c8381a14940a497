"""PPO's loss (Schulman et al., 2017), with a value and a win probability for each seat.

It is compiled, with its gradient written out, so that a compiled network can take a position
forwards and backwards while it is still in the processor's cache.
"""

import math
from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Floats, Ints, Mask, Planes
from omega_env.compiling.jit import helper, inlined, kernel

LOSSES = ("policy_loss", "entropy", "value_loss", "win_loss", "approx_kl")


class Steps(NamedTuple):
    """Step by step, and within a step game by game. Seats count from the mover's."""

    planes: Planes  # (N, squares, planes)
    masks: Mask
    actions: Ints
    log_probabilities: Floats  # of those actions, when they were taken
    advantages: Floats
    values: Floats  # (N, seats): targets for the reward to come
    win_probabilities: Floats  # (N, seats): targets

    def take(self, chosen: slice) -> "Steps":
        return Steps._make(part[chosen] for part in self)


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
def _judge_policy(
    objective: Objective, steps: Steps, step: int, logits: Floats, d_logits: Floats, losses: Array
) -> None:
    mask, action, advantage = steps.masks[step], steps.actions[step], steps.advantages[step]
    shift, entropy = softmax(logits, mask, d_logits), 0.0
    change = logits[action] - shift - steps.log_probabilities[step]
    ratio = math.exp(change)
    clipped = min(max(ratio, 1 - objective.clip_range), 1 + objective.clip_range)
    d_change = -ratio * advantage if ratio * advantage <= clipped * advantage else 0.0
    for index in range(len(logits)):
        entropy -= d_logits[index] * (logits[index] - shift) if d_logits[index] else 0.0
    for index in range(len(logits)):
        surprise = shift - logits[index] if d_logits[index] else 0.0
        d_logits[index] *= objective.entropy_weight * (entropy - surprise) - d_change
    d_logits[action] += d_change
    losses[0], losses[1] = -min(ratio * advantage, clipped * advantage), entropy
    losses[4] = change**2 / 2


@helper
def judge(
    objective: Objective, steps: Steps, step: int, outputs: Floats, d_outputs: Floats, losses: Array
) -> None:
    """Write one step's `LOSSES`, and the gradient of their weighted sum.

    `outputs` are the logits, then the values and the win logits by seat.
    """
    actions, seats = steps.masks.shape[1], steps.values.shape[1]
    _judge_policy(objective, steps, step, outputs[:actions], d_outputs[:actions], losses)
    win_logits, d_wins = outputs[actions + seats :], d_outputs[actions + seats :]
    shift = softmax(win_logits, None, d_wins)
    losses[2] = losses[3] = 0
    for seat in range(seats):
        error = outputs[actions + seat] - steps.values[step, seat]
        target = steps.win_probabilities[step, seat]
        losses[2] += error**2 / seats
        losses[3] += target * (shift - win_logits[seat])
        d_outputs[actions + seat] = objective.value_weight * 2 * error / seats
        d_wins[seat] = objective.win_weight * (d_wins[seat] - target)


@kernel
def judge_steps(
    objective: Objective, steps: Steps, outputs: Floats, d_outputs: Floats, losses: Array
) -> None:
    for step in range(len(outputs)):
        judge(objective, steps, step, outputs[step], d_outputs[step], losses[step])
