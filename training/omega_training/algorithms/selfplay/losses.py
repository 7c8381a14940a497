"""PPO's loss (Schulman et al., 2017), with a value and a win probability for each seat."""

import torch
from torch import Tensor
from torch.nn import functional

from omega_training.algorithms.selfplay.rollout import Steps
from omega_training.models.masking import masked_log_softmax
from omega_training.models.model import Model

LOSSES = ("policy_loss", "entropy", "value_loss", "win_loss", "approx_kl")


def losses(model: Model, steps: Steps, clip_range: float) -> Tensor:
    """One number for each of `LOSSES`."""
    outputs = model(steps.planes)
    log_policy = masked_log_softmax(outputs.logits, steps.masks)
    change = log_policy.gather(1, steps.actions)[:, 0] - steps.log_probabilities
    ratio = change.exp()
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
    policy_loss = -torch.minimum(ratio * steps.advantages, clipped * steps.advantages).mean()
    entropy = -(log_policy.exp() * log_policy).sum() / len(log_policy)
    value_loss = functional.mse_loss(outputs.values.float(), steps.values)
    win_loss = value_loss.new_zeros(())
    if outputs.win_logits is not None:
        win_loss = functional.cross_entropy(outputs.win_logits.float(), steps.win_probabilities)
    return torch.stack(
        [policy_loss, entropy, value_loss, win_loss, change.detach().square().mean() / 2]
    )
