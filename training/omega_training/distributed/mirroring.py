"""Keeping every rank's network the same as rank 0's, which a callback may change."""

import json
import logging
from typing import Any

import torch
from torch import nn

from omega_env.errors import InputError
from omega_training.distributed.group import Group

_log = logging.getLogger(__name__)

_SETTINGS = "/settings"  # no name in a state_dict


def copy_leader(network: nn.Module, group: Group) -> None:
    """Give every rank the weights, frozen parameters and plain attributes that rank 0 has."""
    if not group.rank:
        settings = bytearray(json.dumps(_settings_of(network)).encode())
        packed = {_SETTINGS: torch.frombuffer(settings, dtype=torch.uint8)}
        group.broadcast(network.state_dict() | packed)
        return
    tensors = group.broadcast({})
    trained, attributes = json.loads(tensors.pop(_SETTINGS).numpy().tobytes())
    network.load_state_dict(tensors)
    for parameter, is_trained in zip(network.parameters(), trained, strict=True):
        parameter.requires_grad_(is_trained)
    for module, own in zip(network.modules(), attributes, strict=True):
        vars(module).update(own)


def _settings_of(network: nn.Module) -> tuple[list[bool], list[dict[str, Any]]]:
    """Plain attributes are such things as a dropout's rate, and whether a module is training."""
    plain = (bool, int, float, str, type(None))
    return [parameter.requires_grad for parameter in network.parameters()], [
        {name: value for name, value in vars(module).items() if type(value) in plain}
        for module in network.modules()
    ]


class EditWatch:
    """Notices the changes to a network that `copy_leader` cannot pass on."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._parts, self._hooks = self._find_parts(), self._count_hooks()

    def check(self) -> None:
        if self._find_parts() != self._parts:
            raise InputError(
                "a callback has added, removed or replaced a part of the network, which the "
                "workers cannot follow; change weights in place, or train without --workers"
            )
        before, self._hooks = self._hooks, self._count_hooks()
        if self._hooks > before:
            _log.warning("a hook that a callback puts on the network runs in no other worker")

    def _find_parts(self) -> list[tuple[int, object]]:
        modules = [(id(module), type(module)) for module in self._network.modules()]
        return [*modules, *((id(p), p.shape) for p in self._network.parameters())]

    def _count_hooks(self) -> int:
        """torch has no public way to list them."""
        kinds = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks"
        parts = *self._network.modules(), *self._network.parameters()
        return sum(len(getattr(part, kind, None) or ()) for part in parts for kind in kinds)
