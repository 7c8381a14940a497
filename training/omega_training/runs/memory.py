"""Refusing a run that plainly cannot fit in memory, before it tries."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from omega_env.batching.planes import observer_for
from omega_env.core.game import Game
from omega_env.errors import InputError
from omega_env.networks.stored import Blueprint
from omega_training.algorithms.learner import Footprint, Need, learner_class
from omega_training.models.hardware import usable_memory
from omega_training.models.model import Model, outline
from omega_training.settings.schema import Config

_COPIES = 4  # the weights, their gradients, and the optimiser's two
_NETWORK = "the size of the network"


def check_before_building(config: Config, game: Game, blueprint: Blueprint) -> None:
    """Building the network could itself take all the memory, and even its outline takes seconds."""
    needs = _needs(config, game, blueprint.planes, weights=0, activations=0)
    on_host = {key: need.size for key, need in needs.items() if not need.on_device}
    _check(on_host, usable_memory(), "this machine")
    if (empty := outline(game, blueprint)) is not None:
        _check({_NETWORK: _COPIES * _bytes_of(empty)}, usable_memory(), "this machine")


def check_run_fits(config: Config, model: Model, planes: Tensor | None = None) -> None:
    """With `planes`, a few observations, the network's activations are measured and counted too."""
    activations = 0 if planes is None else _activation_bytes(model, planes) // len(planes)
    needs = _needs(config, model.game, model.planes, _bytes_of(model.network), activations)
    if model.device.type == "cuda":
        on_card = {key: needs.pop(key).size for key in list(needs) if needs[key].on_device}
        _check(on_card, torch.cuda.get_device_properties(model.device).total_memory, "the GPU")
    _check({key: need.size for key, need in needs.items()}, usable_memory(), "this machine")


def _needs(
    config: Config, game: Game, planes: str, weights: int, activations: int
) -> dict[str, Need]:
    footprint = Footprint(weights, observer_for(game, planes).size + game.actions, activations)
    learner_needs = learner_class(config.algorithm).memory(config, footprint)
    return {_NETWORK: Need(_COPIES * weights, on_device=True)} | learner_needs


def _check(needs: Mapping[str, float], available: int, where: str) -> None:
    if (total := sum(needs.values())) > available:
        largest = max(needs, key=needs.__getitem__)
        raise InputError(
            f"this run needs at least {total / 1e9:,.1f} GB of memory, and {where} allows "
            f"{available / 1e9:,.1f} GB; lower {largest}, "
            f"which takes {needs[largest] / 1e9:,.1f} GB"
        )


def _bytes_of(network: nn.Module) -> int:
    return sum(parameter.nbytes for parameter in network.parameters())


def _activation_bytes(model: Model, planes: Tensor) -> int:
    """What these positions add to a batch, so not what is kept whatever its size."""

    def kept_for_backward(batch: Tensor) -> int:
        kept: dict[int, Tensor] = {}  # held, so that no address is used twice

        def keep(tensor: Tensor) -> Tensor:
            if tensor.layout == torch.strided:
                kept[tensor.untyped_storage().data_ptr()] = tensor.detach()
            return tensor.detach()

        with model.playing(), torch.autograd.graph.saved_tensors_hooks(keep, lambda same: same):
            model(batch)
        return sum(tensor.untyped_storage().nbytes() for tensor in kept.values())

    return max(0, kept_for_backward(torch.cat([planes, planes])) - kept_for_backward(planes))
