"""Whether a network keeps its contract before a run, and whether it has diverged during one."""

import math

import torch
from torch import Tensor

from omega_env.errors import InputError
from omega_training.algorithms import trial
from omega_training.models.model import Model
from omega_training.models.networks import Outputs

_LARGEST_LOGIT = 1e4
_USUAL_WEIGHT, _SUDDEN_GROWTH = 10.0, 10.0


class Probe:
    """A few positions, on which a network is tried."""

    def __init__(self, model: Model) -> None:
        self._model = model
        steps = list(trial.random_steps(model.game, planes=model.planes))
        step = steps[len(steps) // 3]
        self.planes, masks = (torch.tensor(part, device=model.device) for part in step[:2])
        self._legal = masks.bool()
        self._check_contract()
        self._largest_weight = self._measure_weights()

    def _check_contract(self) -> None:
        model = self._model
        name = f"the network {model.blueprint.name!r}"
        if not any(parameter.requires_grad for parameter in model.network.parameters()):
            raise InputError(f"{name} has no parameters to train")
        for key, value in model.network.state_dict().items():
            if not isinstance(value, Tensor):
                raise InputError(f"{name} keeps {key} in its state_dict, where only tensors may be")
        try:
            outputs = self._outputs()
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"{name} fails on planes (N, H, W, C) = {tuple(self.planes.shape)}, from which "
                f"it must return (logits, values): {type(error).__name__}: {error}"
            ) from error
        if not (outputs.logits[self._legal].isfinite().all() and outputs.values.isfinite().all()):
            raise InputError(f"{name} returns NaN or infinity before any training")

    @torch.no_grad()
    def _outputs(self) -> Outputs:
        with self._model.playing():
            return self._model(self.planes)

    def _measure_weights(self) -> float:
        weights = [p.detach().abs().max() for p in self._model.network.parameters() if p.numel()]
        return float(torch.stack(weights).max())

    def accepts_weights(self) -> bool:
        """Whether they are finite. Later growth is measured from them."""
        self._largest_weight = self._measure_weights()
        return math.isfinite(self._largest_weight)

    def has_diverged(self) -> bool:
        """Since the last call. Weights can be ruined long before they stop being finite."""
        before, self._largest_weight = self._largest_weight, self._measure_weights()
        if not self._largest_weight <= _SUDDEN_GROWTH * max(before, _USUAL_WEIGHT):  # or is NaN
            return True
        outputs = self._outputs()
        is_sane = outputs.logits[self._legal].abs().le(_LARGEST_LOGIT).all()
        return not (is_sane and outputs.values.isfinite().all())
