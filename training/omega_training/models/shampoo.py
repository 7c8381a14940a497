"""Shampoo's preconditioner (Gupta et al., 2018), for a stack of matrices.

Correlated inputs make some directions of a gradient far larger and noisier than the rest. Whitened
on both sides, an update goes further in the quiet directions.
"""

import torch
from torch import Tensor

_DECAY = 0.98  # of the covariances
_DAMPING = 3e-3  # against the mean eigenvalue
_REFRESH_EVERY = 16  # steps; the roots cost most, and change slowly


class Shampoo:
    """For matrices like `stack`.

    Attributes:
        state: For each matrix, the covariances of its gradients' rows and columns, and their roots.
    """

    def __init__(self, stack: Tensor) -> None:
        count, rows, columns = stack.shape
        sides = {"left": rows, "right": columns, "left_root": rows, "right_root": columns}
        self.state = {name: stack.new_zeros(count, side, side) for name, side in sides.items()}

    def observe(self, gradients: Tensor, step: int) -> None:
        for side, matrices in (("left", gradients), ("right", gradients.mT)):
            self.state[side].baddbmm_(matrices, matrices.mT, beta=_DECAY)
            if step % _REFRESH_EVERY == 0:
                self.state[f"{side}_root"].copy_(_inverse_fourth_root(self.state[side]))

    def whiten(self, matrices: Tensor) -> Tensor:
        return self.state["left_root"] @ matrices @ self.state["right_root"]


def _inverse_fourth_root(covariances: Tensor) -> Tensor:
    """Up to a factor.

    Unused inputs leave rows of zeros, on which `eigh` can fail in float32. So it is given the
    damped matrix in float64, which MPS lacks. It would also raise on what is not finite.
    """
    exact = (covariances.cpu() if covariances.is_mps else covariances).double()
    means = exact.diagonal(dim1=1, dim2=2).mean(1).view(-1, 1, 1)
    damped = (exact / means).nan_to_num_(0, 0, 0)
    damped.diagonal(dim1=1, dim2=2).add_(_DAMPING)
    values, vectors = torch.linalg.eigh(damped)
    roots: Tensor = (vectors * values.clamp_(min=_DAMPING).pow_(-0.25)[:, None]) @ vectors.mT
    return roots.float()
