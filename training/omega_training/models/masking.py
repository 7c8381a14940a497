"""Ruling out illegal actions in a network's logits."""

from torch import Tensor

# Not -inf: a softmax over a finished game, which has no legal action, would give NaN.
_IMPOSSIBLE = -1e9


def masked_logits(logits: Tensor, mask: Tensor) -> Tensor:
    return logits.float().masked_fill(mask == 0, _IMPOSSIBLE)
