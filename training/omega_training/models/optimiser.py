"""Muon for the convolutions and AdamW for the rest, behind one optimiser's interface."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import Tensor

from omega_training.models.board import BoardNetwork


class Optimiser:
    def __init__(self, network: BoardNetwork, weight_decay: float) -> None:
        self._named = dict(network.named_parameters())
        kernels = [p for name, p in self._named.items() if name.endswith(".kernel")]
        others = [p for name, p in self._named.items() if not name.endswith(".kernel")]
        self._parts: list[torch.optim.Optimizer] = [
            # This scaling lets the two share one learning rate.
            torch.optim.Muon(kernels, weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(others, weight_decay=0.0, betas=(0.9, 0.99), fused=True),
        ]

    @property
    def param_groups(self) -> list[dict[str, Any]]:
        return [group for part in self._parts for group in part.param_groups]

    def set_learning_rate(self, rate: float) -> None:
        for group in self.param_groups:
            group["lr"] = rate

    def zero_grad(self) -> None:
        for part in self._parts:
            part.zero_grad()

    def step(self) -> None:
        for part in self._parts:
            part.step()

    def _states(self) -> Iterator[tuple[str, Tensor, dict[str, Tensor]]]:
        for part in self._parts:
            mine = {id(p) for group in part.param_groups for p in group["params"]}
            for name, parameter in self._named.items():
                if id(parameter) in mine:
                    yield name, parameter, part.state[parameter]

    def tensors(self) -> dict[str, Tensor]:
        """The running averages, by parameter name, for a checkpoint."""
        return {f"{name}/{key}": v for name, _, state in self._states() for key, v in state.items()}

    def restore(self, tensors: Mapping[str, Tensor]) -> None:
        for name, parameter, state in self._states():
            for path, value in tensors.items():
                owner, _, key = path.partition("/")
                if owner == name:
                    state[key] = value.to(parameter.device, copy=True)
