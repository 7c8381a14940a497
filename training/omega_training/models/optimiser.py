"""Muon or AdamW for a network's hidden matrices, and AdamW for the rest, as one optimiser."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from omega_training.models.muon import Matrices, Muon, as_one_matrix, as_stack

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
