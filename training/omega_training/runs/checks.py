"""What is checked before a run writes anything, and whether its network has diverged since."""

import contextlib
import logging
import math
from collections.abc import Iterator, Mapping

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor, nn

from omega_env._utils.errors import InputError
from omega_env._utils.text import in_one_line
from omega_env.batching.planes import observer_for
from omega_env.core.game import Game
from omega_env.networks.planes import GRAPH
from omega_env.networks.stored import Blueprint
from omega_training.algorithms.learner import GAMES, Footprint, Need, learner_class, random_games
from omega_training.config.schema import Config
from omega_training.models.hardware import seeded, usable_memory
from omega_training.models.model import Model, Outputs, blank_planes, outline
from omega_training.models.optimiser import Optimiser

_log = logging.getLogger(__name__)

_LARGEST_LOGIT = 1e4
_USUAL_WEIGHT, _SUDDEN_GROWTH = 10.0, 10.0
_ROUNDING = 1e-2  # far above float32's, so that bfloat16's passes too
_COPIES = 4  # the weights, their gradients, and the optimiser's two
_NETWORK = "the size of the network"


class Probe:
    """A few positions to try a network on: their `planes`, and which actions are `legal`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        observer = observer_for(model.game, model.planes)
        steps = [observer.observe(rows) for rows in random_games(model.game)]
        step = steps[len(steps) // 3]
        self.planes, masks = (torch.tensor(part, device=model.device) for part in step)
        self.legal = masks.bool()
        self._weights = [  # not a table or a mask that is kept as a frozen parameter
            p
            for p in model.network.parameters()
            if p.numel() and (p.requires_grad or (p.is_floating_point() and p.isfinite().all()))
        ]
        self._largest_weight = self._measure_weights()

    def _measure_weights(self) -> float:
        return float(torch.stack([p.detach().abs().max().float() for p in self._weights]).max())

    def accepts_weights(self) -> bool:
        """Whether they are finite. Later growth is measured from them."""
        self._largest_weight = self._measure_weights()
        return math.isfinite(self._largest_weight)

    def has_diverged(self) -> bool:
        """Since the last call. Weights can be ruined long before they stop being finite."""
        before, self._largest_weight = self._largest_weight, self._measure_weights()
        if not self._largest_weight <= _SUDDEN_GROWTH * max(before, _USUAL_WEIGHT):  # or is NaN
            return True
        outputs = _played(self._model, self.planes)
        is_sane = outputs.logits[self.legal].abs().le(_LARGEST_LOGIT).all()
        return not (is_sane and outputs.values.isfinite().all() and outputs.wins.isfinite().all())


def check_before_building(config: Config, game: Game, blueprint: Blueprint) -> None:
    """Building the network could itself take all the memory, and even its outline takes seconds."""
    needs = _needs(config, game, blueprint.planes, weights=0, activations=0)
    _check({key: need for key, need in needs.items() if not need.on_device}, usable_memory())
    # The limits on its options keep `graph` small, and its outline would import torch's compiler.
    if blueprint.name != GRAPH and (empty := outline(game, blueprint)) is not None:
        _check({_NETWORK: Need(_COPIES * _bytes_of(empty))}, usable_memory())


def check_run_fits(config: Config, model: Model) -> None:
    activations = _activation_bytes(model, blank_planes(model, GAMES)) // GAMES
    needs = _needs(config, model.game, model.planes, _bytes_of(model.network), activations)
    if model.device.type == "cuda":
        on_card = {key: needs.pop(key) for key in list(needs) if needs[key].on_device}
        _check(on_card, torch.cuda.get_device_properties(model.device).total_memory, "the GPU")
    _check(needs, usable_memory())


def _needs(
    config: Config, game: Game, planes: str, weights: int, activations: int
) -> dict[str, Need]:
    footprint = Footprint(weights, observer_for(game, planes).size + game.actions, activations)
    learner_needs = learner_class(config.algorithm).memory(config, footprint)
    return {_NETWORK: Need(_COPIES * weights, on_device=True)} | learner_needs


def _check(needs: Mapping[str, Need], available: int, where: str = "this machine") -> None:
    if (total := sum(need.size for need in needs.values())) > available:
        largest = max(needs, key=needs.__getitem__)
        raise InputError(
            f"this run needs at least {total / 1e9:,.1f} GB of memory, and {where} allows "
            f"{available / 1e9:,.1f} GB; lower {largest}, "
            f"which takes {needs[largest].size / 1e9:,.1f} GB"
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


def check_runs(model: Model) -> None:
    """Raise `InputError` unless it has something to train, and answers in the right shapes."""
    if not any(parameter.requires_grad for parameter in model.network.parameters()):
        raise _refusal(model, "has no parameters to train")
    for key, value in model.network.state_dict().items():
        if not isinstance(value, Tensor):
            raise _refusal(model, f"keeps {key} in its state_dict, where only tensors may be")
    planes = blank_planes(model, GAMES)
    shape = f"planes (N, H, W, C) = {tuple(planes.shape)}"
    with _refusing(model, f"fails on {shape}, from which it must return (logits, values)"):
        _played(model, planes)


def check_contract(model: Model, probe: Probe) -> None:
    """Raise `InputError` for what would stop the run later, and warn of what would skew it."""
    outputs = _played(model, probe.planes)
    logits = outputs.logits[probe.legal]
    if not all(part.isfinite().all() for part in (logits, *outputs[1:]) if part is not None):
        raise _refusal(model, "returns NaN or infinity before any training")
    if logits.abs().max() > _LARGEST_LOGIT:
        problem = f"returns logits beyond {_LARGEST_LOGIT:,.0f} before any training"
        raise _refusal(model, f"{problem}; scale its inputs or its first weights down")
    if outputs.summary is not None and not hasattr(model.network, "win_head"):
        raise _refusal(model, "returns a summary, so it needs a submodule win_head")
    if not type(model.network).__module__.startswith("omega_training."):
        _rehearse(model, probe)


def _rehearse(model: Model, probe: Probe) -> None:
    """Take a copy through a run's whole life: play, an update, and a save that is read back."""
    with seeded(1, model.device):
        twin = _saved_and_loaded(model)
    first, again = _answers(twin, probe), _answers(twin, probe)
    with _refusing(model, "fails on a batch of one position, as an agent gives it"):
        alone = _answers(twin, probe, slice(1))
    _update(twin, probe)
    with seeded(2, model.device):
        loaded = _saved_and_loaded(twin)

    if not torch.allclose(first, again, atol=1e-6):
        problem = "answers the same planes differently in eval mode, so its games will not repeat"
        _log.warning("%s", _refusal(model, problem))
    elif _differ(first[:1], alone):
        problem = "mixes the positions of a batch in eval mode, so its moves depend on other games"
        _log.warning("%s", _refusal(model, problem))
    elif _differ(_answers(twin, probe), _answers(loaded, probe)):
        problem = "depends on something that its state_dict lacks, so it would play and resume as"
        raise _refusal(model, f"{problem} another network; keep that in a persistent buffer")


def _update(model: Model, probe: Probe) -> None:
    with _refusing(model, "fails in training"):
        model.network.train()
        optimiser, outputs = Optimiser(model.network, weight_decay=0), model(probe.planes)
        parts = outputs.logits[probe.legal], outputs.values, outputs.wins
        loss = torch.stack([(part * torch.rand_like(part)).mean() for part in parts]).sum()
        torch.autograd.backward(loss)
        optimiser.step()
    for name, parameter in model.network.named_parameters():
        if parameter.grad is not None and not parameter.isfinite().all():
            problem = f"has NaN or infinity in {name} after one small update"
            causes = "a root, a logarithm or a division at 0, or for weights in float16"
            raise _refusal(model, f"{problem}; look for {causes}")


def _saved_and_loaded(model: Model) -> Model:
    with _refusing(model, "cannot be saved and built again from its state_dict"):
        arrays = {name: np.asarray(array, order="C") for name, array in model.arrays().items()}
        weights = safetensors.numpy.load(safetensors.numpy.save(arrays))
        twin = Model.from_weights(model.game, model.blueprint, weights)
    return twin.place(model.device, model.precision)


def _answers(model: Model, probe: Probe, chosen: slice = slice(None)) -> Tensor:
    outputs = _played(model, probe.planes[chosen])
    logits = outputs.logits.where(probe.legal[chosen], 0)
    return torch.cat([logits, outputs.values, outputs.wins], dim=1)


def _differ(one: Tensor, other: Tensor) -> bool:
    return bool((one - other).abs().max() > _ROUNDING * one.abs().max())


@torch.no_grad()
def _played(model: Model, planes: Tensor) -> Outputs:
    with model.playing():
        return model(planes)


def _refusal(model: Model, problem: str) -> InputError:
    return InputError(f"the network {model.blueprint.name!r} {problem}")


@contextlib.contextmanager
def _refusing(model: Model, problem: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise _refusal(model, f"{problem}: {in_one_line(error)}") from error
