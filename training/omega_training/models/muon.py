"""Muon (Jordan et al., 2024), orthogonalising in float32 and in few calls.

`torch.optim.Muon` always uses bfloat16, which most processors emulate slowly, and takes one
matrix at a time. Here matrices with the same short side share one stack, padded with zeros,
which the orthogonalisation leaves at zero.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from omega_training.models.shampoo import Shampoo

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_ITERATIONS = 5
_ADAMW_RMS = 0.2  # updates are scaled to this, so that AdamW's learning rate serves
_WHITENED_GAIN = 3.0  # a whitened update disturbs the outputs less, so it may be larger
_LONGEST_WHITENED = 512  # Shampoo's memory grows with the square of a side, and its time the cube

Matrices = tuple[int, int, int]  # how many, their rows, and their columns


def _norms(matrices: Tensor) -> Tensor:
    norms: Tensor = torch.linalg.vector_norm(matrices, dim=(1, 2), keepdim=True)
    return norms.clamp_(min=1e-7)


def _orthogonalised(matrices: Tensor) -> Tensor:
    a, b, c = _NEWTON_SCHULZ
    x = matrices / _norms(matrices)
    for _ in range(_ITERATIONS):
        gram = torch.bmm(x, x.mT)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class _Stack:
    """Room for updates of one short side, and each parameter's views of it and of its state."""

    def __init__(self, members: Mapping[Tensor, Matrices], whitens: bool) -> None:
        first, (_, *sides) = next(iter(members.items()))
        longest = [max(sides) for count, *sides in members.values() for _ in range(count)]
        self._room = torch.zeros(len(longest), min(sides), max(longest), device=first.device)
        self._scales = self._room.new_tensor(longest).sqrt_().mul_(_ADAMW_RMS).view(-1, 1, 1)
        whitens = whitens and max(longest) <= _LONGEST_WHITENED
        self._shampoo = Shampoo(self._room) if whitens else None
        shared = self._shampoo.state if self._shampoo else {}
        self.slots: dict[Tensor, Tensor] = {}
        self.state: dict[Tensor, dict[str, Tensor]] = {}
        start = 0
        for parameter, (count, rows, columns) in members.items():
            own = slice(start, start + count)
            slot = self._room[own, :, : max(rows, columns)]
            self.slots[parameter] = (slot.mT if rows > columns else slot).view(parameter.shape)
            self.state[parameter] = {name: stacked[own] for name, stacked in shared.items()}
            start += count

    def observe_gradients(self, step: int) -> None:
        if self._shampoo:
            self._room.zero_()
            for parameter, slot in self.slots.items():
                if parameter.grad is not None:
                    slot.copy_(parameter.grad)
            self._shampoo.observe(self._room, step)

    def orthogonalise(self) -> None:
        if self._shampoo:
            whitened = _orthogonalised(self._shampoo.whiten(self._room))
            updates = self._shampoo.whiten(whitened)
            updates *= _WHITENED_GAIN * _norms(whitened) / _norms(updates)
        else:
            updates = _orthogonalised(self._room)
        torch.mul(updates, self._scales, out=self._room)


class Muon:
    """Trains each parameter as the `Matrices` that it maps to.

    If it `whitens`, it orthogonalises in Shampoo's coordinates, in each stack that is small enough.
    """

    def __init__(
        self, matrices: Mapping[Tensor, Matrices], weight_decay: float, whitens: bool = False
    ) -> None:
        self.param_groups: list[dict[str, Any]] = [
            {"params": list(matrices), "lr": 1e-3, "weight_decay": weight_decay}
        ]
        by_side: dict[int, dict[Tensor, Matrices]] = defaultdict(dict)
        for parameter, shape in matrices.items():
            by_side[min(shape[1:])][parameter] = shape
        self._stacks = [_Stack(members, whitens) for members in by_side.values()]
        self._slots = {p: slot for stack in self._stacks for p, slot in stack.slots.items()}
        self._steps = torch.tensor(0)
        self.state = {p: state for stack in self._stacks for p, state in stack.state.items()}
        for parameter, state in self.state.items():
            state["momentum_buffer"] = torch.zeros_like(parameter)
            state |= {"step": self._steps} if whitens else {}

    @torch.no_grad()
    def step(self) -> None:
        [group] = self.param_groups
        if not (parameters := [p for p in group["params"] if p.grad is not None]):
            return
        for stack in self._stacks:
            stack.observe_gradients(int(self._steps))
        self._steps += 1
        for parameter in parameters:
            momentum = self.state[parameter]["momentum_buffer"].lerp_(parameter.grad, 1 - _MOMENTUM)
            self._slots[parameter].copy_(parameter.grad.lerp(momentum, _MOMENTUM))  # Nesterov
        for stack in self._stacks:
            stack.orthogonalise()
        for parameter in parameters:
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
            parameter.add_(self._slots[parameter], alpha=-group["lr"])


def as_one_matrix(parameter: Tensor) -> Matrices:
    """A convolution's kernel has a row for each output."""
    return 1, len(parameter), math.prod(parameter.shape[1:])


def as_stack(parameter: Tensor) -> Matrices:
    return math.prod(parameter.shape[:-2]), *parameter.shape[-2:]  # type: ignore[return-value]
