"""Muon, with or without Shampoo, or AdamW for a network's hidden matrices, and AdamW for the rest.

Correlated inputs make some directions of a gradient far larger and noisier than the rest. Whitened
on both sides, an update goes further in the quiet directions.

`torch.optim.Muon` always uses bfloat16, which most processors emulate slowly, and takes one
matrix at a time. Here matrices with the same short side share one stack, padded with zeros,
which the orthogonalisation leaves at zero.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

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


_NARROWEST = 8  # a narrower matrix is taken for a head, or for a vector
_FUSING_DEVICES = ("cpu", "cuda", "mps", "xpu")


def hidden_matrices(network: nn.Module) -> dict[Tensor, Matrices]:
    """Those that the network names, or else every wide weight that is no embedding."""
    if named := getattr(network, "muon_parameters", None):
        return {p: as_stack(p) for p in named()}
    tables = {m.weight for m in network.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag)}
    weights = (p for p in network.parameters() if p.is_floating_point() and p.ndim > 1)
    shapes = {p: as_one_matrix(p) for p in weights if p not in tables}
    return {p: shape for p, shape in shapes.items() if min(shape[1:]) >= _NARROWEST}


def _can_fuse(parameter: Tensor) -> bool:
    """Fused AdamW walks through memory, so a parameter must have no gaps in it."""
    is_dense = torch.empty_like(parameter, device="meta").stride() == parameter.stride()
    return is_dense and parameter.is_floating_point() and parameter.device.type in _FUSING_DEVICES


class Optimiser:
    """Trains whichever of a network's parameters have gradients, so they may be frozen and thawed.

    Args:
        network: The network, on its device.
        weight_decay: Of the hidden matrices. Nothing else decays.
        kind: What trains the hidden matrices: "muon", "muon-shampoo" or "adamw".
    """

    def __init__(self, network: nn.Module, weight_decay: float, kind: str = "muon") -> None:
        self._named = dict(network.named_parameters())
        matrices = hidden_matrices(network)
        groups: list[dict[str, Any]] = [
            {"params": [p for p in self._named.values() if p not in matrices], "weight_decay": 0.0}
        ]
        self._parts: list[Muon | torch.optim.AdamW] = []
        if kind == "adamw":
            groups.append({"params": list(matrices), "weight_decay": weight_decay})
        else:
            self._parts.append(Muon(matrices, weight_decay, whitens=kind == "muon-shampoo"))
        self._is_fused = all(_can_fuse(p) for group in groups for p in group["params"])
        self._parts.append(torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=self._is_fused))
        self._part_of = {
            p: part for part in self._parts for group in part.param_groups for p in group["params"]
        }

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return [group for part in self._parts for group in part.param_groups]

    def set_learning_rate(self, rate: float) -> None:
        for group in self.param_groups:
            group["lr"] = rate

    def zero_grad(self) -> None:
        for parameter in self._named.values():
            parameter.grad = None

    def step(self) -> None:
        for part in self._parts:
            part.step()

    def tensors(self) -> dict[str, Tensor]:
        """The running averages, by parameter name, for a checkpoint."""
        return {
            f"{name}/{key}": value
            for name, parameter in self._named.items()
            for key, value in self._part_of[parameter].state.get(parameter, {}).items()
        }

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for path, value in tensors.items():
            name, _, key = path.rpartition("/")
            parameter = self._named[name]
            part = self._part_of[parameter]
            state = part.state[parameter]
            if isinstance(part, Muon):
                if key in state:  # a stored run may have whitened a matrix that is too large
                    state[key].copy_(value)  # in place, since it may be a view of a stack
            elif key == "step":
                state[key] = value.to(parameter.device if self._is_fused else "cpu", copy=True)
            else:  # laid out as the parameter is, which fused AdamW takes for granted
                state[key] = torch.empty_like(parameter).copy_(value)
