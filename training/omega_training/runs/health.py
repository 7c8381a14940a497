"""Whether a network has diverged."""

import math

import torch

from omega_env.batching.planes import observer_for
from omega_training.algorithms import trial
from omega_training.models.model import Model

LARGEST_LOGIT = 1e4
_USUAL_WEIGHT, _SUDDEN_GROWTH = 10.0, 10.0


class Probe:
    """A few positions to try a network on: their `planes`, and which actions are `legal`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        observer = observer_for(model.game, model.planes)
        steps = [observer.observe(rows) for rows in trial.random_games(model.game)]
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

    @torch.no_grad()
    def has_diverged(self) -> bool:
        """Since the last call. Weights can be ruined long before they stop being finite."""
        before, self._largest_weight = self._largest_weight, self._measure_weights()
        if not self._largest_weight <= _SUDDEN_GROWTH * max(before, _USUAL_WEIGHT):  # or is NaN
            return True
        with self._model.playing():
            outputs = self._model(self.planes)
        is_sane = outputs.logits[self.legal].abs().le(LARGEST_LOGIT).all()
        return not (is_sane and outputs.values.isfinite().all() and outputs.wins.isfinite().all())
