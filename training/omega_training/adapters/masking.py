"""Action masks for libraries that have none of their own."""

from torch import Tensor

# Not -inf: these libraries also evaluate positions with no legal action, which would give NaN.
_IMPOSSIBLE = -1e9


def masked_logits(logits: Tensor, mask: Tensor) -> Tensor:
    return logits.float().masked_fill(mask == 0, _IMPOSSIBLE)
