"""Ruling out illegal actions in a network's logits."""

import torch
from torch import Tensor
from torch.nn import functional

# Not -inf: a softmax over a finished game, which has no legal action, would give NaN.
_IMPOSSIBLE = -1e9


def masked_logits(logits: Tensor, mask: Tensor) -> Tensor:
    return logits.float().masked_fill(mask == 0, _IMPOSSIBLE)


def masked_log_softmax(logits: Tensor, masks: Tensor) -> Tensor:
    """Illegal actions get a finite log-probability whose exponential is exactly 0."""
    return functional.log_softmax(masked_logits(logits, masks), dim=-1)


def sample_actions(log_policy: Tensor, generator: torch.Generator | None = None) -> Tensor:
    """An action `(N,)` from each row of `masked_log_softmax`, and never an illegal one.

    `torch.multinomial` can draw a probability of 0 on some devices. Here each action gets
    Gumbel noise, which is bounded so that it cannot lift an illegal one to the top.
    """
    uniform = torch.rand(log_policy.shape, generator=generator, device=log_policy.device)
    return (log_policy - uniform.clamp_(1e-20, 1 - 1e-7).log_().neg_().log_()).argmax(-1)
