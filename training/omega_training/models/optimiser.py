"""One optimiser: Muon, with or without Shampoo, for hidden matrices, and AdamW for the rest."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

_NARROWEST = 8  # a narrower matrix is taken for a head, or for a vector
_FUSING_DEVICES = ("cpu", "cuda", "mps", "xpu")

_MOMENTS = "exp_avg", "exp_avg_sq"

_MOMENTUM = 0.95
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_ADAMW_RMS = 0.2  # updates are scaled to this, so that AdamW's learning rate serves

_DECAY = 0.98  # of Shampoo's covariances
_DAMPING = 3e-3  # against the mean eigenvalue
_REFRESH_EVERY = 16  # steps; the roots cost most, and change slowly
_WHITENED_GAIN = 3.0  # a whitened update disturbs the outputs less, so it may be larger
_LONGEST_WHITENED = 512  # Shampoo's memory grows with the square of a side, and its time the cube

Matrices = tuple[int, ...]  # how many, their rows, and their columns


class Optimiser:
    """Trains whichever of a network's parameters have gradients, so they may be frozen and thawed.

    The hidden matrices alone decay, and `kind` trains them: "muon", "muon-shampoo" or "adamw".
    """

    def __init__(self, network: nn.Module, weight_decay: float, kind: str = "muon") -> None:
        self._named = dict(network.named_parameters())
        matrices = hidden_matrices(network)
        others: list[Tensor] = [p for p in self._named.values() if p not in matrices]
        self._parts: list[Muon | AdamW] = [AdamW(others, 0.0)]
        if kind == "adamw":
            self._parts.append(AdamW(list(matrices), weight_decay))
        else:
            by_short_side: dict[int, dict[Tensor, Matrices]] = defaultdict(dict)
            for parameter, shape in matrices.items():
                by_short_side[min(shape[1:])][parameter] = shape
            whitens = kind == "muon-shampoo"
            self._parts[:0] = [Muon(one, weight_decay, whitens) for one in by_short_side.values()]
        self.param_groups = [group for part in self._parts for group in part.param_groups]
        self._part_of = {
            p: part for part in self._parts for group in part.param_groups for p in group["params"]
        }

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
                state[key] = value.to(parameter.device if part.is_fused else "cpu", copy=True)
            else:  # laid out as the parameter is, which fused AdamW takes for granted
                state[key] = torch.empty_like(parameter).copy_(value)


def hidden_matrices(network: nn.Module) -> dict[Tensor, Matrices]:
    """Those that the network names, or else every wide weight that is no embedding."""
    if named := getattr(network, "muon_parameters", None):
        return {p: (math.prod(p.shape[:-2]), *p.shape[-2:]) for p in named()}
    tables = {m.weight for m in network.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag)}
    weights = (p for p in network.parameters() if p.is_floating_point() and p.ndim > 1)
    shapes = {p: (1, len(p), math.prod(p.shape[1:])) for p in weights if p not in tables}
    return {p: shape for p, shape in shapes.items() if min(shape[1:]) >= _NARROWEST}


def _can_fuse(parameter: Tensor) -> bool:
    """Fused AdamW walks through memory, so a parameter must have no gaps in it."""
    is_dense = torch.empty_like(parameter, device="meta").stride() == parameter.stride()
    return is_dense and parameter.is_floating_point() and parameter.device.type in _FUSING_DEVICES


class AdamW:
    """torch's update, without its class, which takes most of a second to import its compiler."""

    def __init__(self, parameters: list[Tensor], decay: float) -> None:
        self.param_groups: list[Any] = [{"params": parameters, "lr": 1e-3, "weight_decay": decay}]
        self.state: dict[Tensor, dict[str, Tensor]] = defaultdict(dict)
        self.is_fused = all(map(_can_fuse, parameters))

    @torch.no_grad()
    def step(self) -> None:
        [group] = self.param_groups
        trained = [p for p in group["params"] if p.grad is not None]
        for parameter in trained:
            if not (state := self.state[parameter]):
                state["step"] = torch.zeros((), device=parameter.device if self.is_fused else "cpu")
                state |= {key: torch.zeros_like(parameter) for key in _MOMENTS}
        means, squares, steps = (
            [self.state[p][key] for p in trained] for key in (*_MOMENTS, "step")
        )
        adamw(
            *(trained, [p.grad for p in trained], means, squares, [], steps),
            fused=self.is_fused,
            has_complex=any(p.is_complex() for p in trained),
            lr=group["lr"],
            weight_decay=group["weight_decay"],
            beta1=0.9,
            beta2=0.99,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


class Muon:
    """Muon (Jordan et al., 2024) for matrices with the same short side.

    `torch.optim.Muon` always uses bfloat16, which most processors emulate slowly, and takes one
    matrix at a time. Here they share one stack, padded with zeros, which stay zero. If it
    `whitens` and the stack is small enough, it orthogonalises in Shampoo's coordinates.
    """

    def __init__(self, members: Mapping[Tensor, Matrices], decay: float, whitens: bool) -> None:
        self.param_groups: list[Any] = [{"params": [*members], "lr": 1e-3, "weight_decay": decay}]
        first, (_, *sides) = next(iter(members.items()))
        longest = [max(sides) for count, *sides in members.values() for _ in range(count)]
        self._stack = torch.zeros(len(longest), min(sides), max(longest), device=first.device)
        self._scales = self._stack.new_tensor(longest).sqrt_().mul_(_ADAMW_RMS).view(-1, 1, 1)
        whitens = whitens and max(longest) <= _LONGEST_WHITENED
        self._shampoo = Shampoo(self._stack) if whitens else None
        self._slots: dict[Tensor, Tensor] = {}  # each parameter's view of the stack
        self.state: dict[Tensor, dict[str, Tensor]] = {}
        start = 0
        for parameter, (count, rows, columns) in members.items():
            own = slice(start, start + count)
            slot = self._stack[own, :, : max(rows, columns)]
            self._slots[parameter] = (slot.mT if rows > columns else slot).view(parameter.shape)
            self.state[parameter] = {"momentum_buffer": torch.zeros_like(parameter)}
            if self._shampoo:
                views = {name: stacked[own] for name, stacked in self._shampoo.state.items()}
                self.state[parameter] |= views | {"step": self._shampoo.steps}
            start += count

    @torch.no_grad()
    def step(self) -> None:
        [group] = self.param_groups
        if not (gradients := {p: p.grad for p in self._slots if p.grad is not None}):
            return
        if self._shampoo:
            self._stack.zero_()
            for parameter, gradient in gradients.items():
                self._slots[parameter].copy_(gradient)
            self._shampoo.observe(self._stack)
        for parameter, gradient in gradients.items():
            momentum = self.state[parameter]["momentum_buffer"].lerp_(gradient, 1 - _MOMENTUM)
            self._slots[parameter].copy_(gradient.lerp(momentum, _MOMENTUM))  # Nesterov
        if self._shampoo:
            whitened = _orthogonalised(self._shampoo.whiten(self._stack))
            updates = self._shampoo.whiten(whitened)
            updates *= _WHITENED_GAIN * _norms(whitened) / _norms(updates)
        else:
            updates = _orthogonalised(self._stack)
        torch.mul(updates, self._scales, out=self._stack)
        for parameter in gradients:
            parameter.mul_(1 - group["lr"] * group["weight_decay"])
            parameter.add_(self._slots[parameter], alpha=-group["lr"])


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


class Shampoo:
    """Shampoo's preconditioner (Gupta et al., 2018), for matrices like `stack`.

    Correlated inputs make some directions of a gradient far larger and noisier than the rest.
    Whitened on both sides, an update goes further in the quiet directions.
    """

    def __init__(self, stack: Tensor) -> None:
        count, rows, columns = stack.shape
        # The covariances of the gradients' rows and columns, and their roots.
        sides = {"left": rows, "right": columns, "left_root": rows, "right_root": columns}
        self.state = {name: stack.new_zeros(count, side, side) for name, side in sides.items()}
        self.steps = torch.tensor(0)

    def observe(self, gradients: Tensor) -> None:
        for side, matrices in (("left", gradients), ("right", gradients.mT)):
            self.state[side].baddbmm_(matrices, matrices.mT, beta=_DECAY)
            if int(self.steps) % _REFRESH_EVERY == 0:
                self.state[f"{side}_root"].copy_(_inverse_fourth_root(self.state[side]))
        self.steps += 1

    def whiten(self, matrices: Tensor) -> Tensor:
        return self.state["left_root"] @ matrices @ self.state["right_root"]


def _inverse_fourth_root(covariances: Tensor) -> Tensor:
    """Up to a factor.

    Unused inputs leave rows of zeros, on which `eigh` can fail in float32. So it is given the
    damped matrix in float64, which MPS lacks. It would also raise on what is not finite.
    """
    exact = (covariances.cpu() if covariances.device.type == "mps" else covariances).double()
    means = exact.diagonal(dim1=1, dim2=2).mean(1).view(-1, 1, 1)
    damped = (exact / means).nan_to_num_(0, 0, 0)
    damped.diagonal(dim1=1, dim2=2).add_(_DAMPING)
    values, vectors = torch.linalg.eigh(damped)
    roots: Tensor = (vectors * values.clamp_(min=_DAMPING).pow_(-0.25)[:, None]) @ vectors.mT
    return roots.float()
