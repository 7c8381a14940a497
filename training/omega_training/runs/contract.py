"""Whether a network will train, resume and play rightly, found out before a run writes anything."""

import contextlib
import logging
from collections.abc import Iterator

import numpy as np
import safetensors.numpy
import torch
from torch import Tensor

from omega_env.errors import InputError
from omega_env.escaping import in_one_line
from omega_training.models.model import Model
from omega_training.models.networks import Outputs
from omega_training.models.optimiser import Optimiser
from omega_training.runs.health import LARGEST_LOGIT, Probe
from omega_training.runs.isolation import seeded

_log = logging.getLogger(__name__)

_ROUNDING = 1e-2  # far above float32's, so that bfloat16's passes too


def check_runs(model: Model, planes: Tensor) -> None:
    """Raise `InputError` unless it has something to train, and answers in the right shapes."""
    if not any(parameter.requires_grad for parameter in model.network.parameters()):
        raise InputError(f"{_name(model)} has no parameters to train")
    for key, value in model.network.state_dict().items():
        if not isinstance(value, Tensor):
            raise InputError(
                f"{_name(model)} keeps {key} in its state_dict, where only tensors may be"
            )
    shape = f"planes (N, H, W, C) = {tuple(planes.shape)}"
    with _refusing(model, f"fails on {shape}, from which it must return (logits, values)"):
        _played(model, planes)


def check_contract(model: Model, probe: Probe) -> None:
    """Raise `InputError` for what would stop the run later, and warn of what would skew it."""
    outputs = _played(model, probe.planes)
    logits = outputs.logits[probe.legal]
    if not all(part.isfinite().all() for part in (logits, *outputs[1:]) if part is not None):
        raise InputError(f"{_name(model)} returns NaN or infinity before any training")
    if logits.abs().max() > LARGEST_LOGIT:
        raise InputError(
            f"{_name(model)} returns logits beyond {LARGEST_LOGIT:,.0f} before any training; "
            "scale its inputs or its first weights down"
        )
    if outputs.summary is not None and not hasattr(model.network, "win_head"):
        raise InputError(f"{_name(model)} returns a summary, so it needs a submodule win_head")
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
        _log.warning("%s %s", _name(model), problem)
    elif _differ(first[:1], alone):
        problem = "mixes the positions of a batch in eval mode, so its moves depend on other games"
        _log.warning("%s %s", _name(model), problem)
    elif _differ(_answers(twin, probe), _answers(loaded, probe)):
        raise InputError(
            f"{_name(model)} depends on something that its state_dict lacks, so it would play "
            "and resume as another network; keep that in a persistent buffer"
        )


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
            raise InputError(
                f"{_name(model)} has NaN or infinity in {name} after one small update; look for "
                "a root, a logarithm or a division at 0, or for weights in float16"
            )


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


def _name(model: Model) -> str:
    return f"the network {model.blueprint.name!r}"


@contextlib.contextmanager
def _refusing(model: Model, problem: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{_name(model)} {problem}: {in_one_line(error)}") from error
