"""What a user might register: networks, planes, a reward and an algorithm."""

import math

import numpy as np
import pydantic
import torch
from torch import nn

import omega_env
import omega_training
from omega_env.core.game import Plane


class Dense(nn.Module):
    """Fits one board only, and has the layers whose mode matters."""

    def __init__(self, spec, width=16):
        super().__init__()
        self.sizes = [spec.actions, spec.players]
        self.layers = nn.Sequential(
            nn.Flatten(),
            nn.Linear(math.prod(spec.observation_shape), width),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Dropout(0.1),
            nn.Linear(width, sum(self.sizes)),
        )

    def forward(self, planes):
        return self.layers(planes).split(self.sizes, dim=1)


class ByCell(nn.Module):
    """Fits any board without the pie rule."""

    def __init__(self, spec):
        super().__init__()
        self.squares = nn.Buffer(torch.tensor(spec.game.grid.square_of).long(), persistent=False)
        self.body = nn.Conv2d(spec.observation_shape[-1], 8, 3, padding=1)
        self.head = nn.Linear(8, 1 + spec.players)

    def forward(self, planes):
        hidden = self.body(planes.permute(0, 3, 1, 2)).relu().flatten(2).transpose(1, 2)
        outputs = self.head(hidden[:, self.squares])
        return outputs[..., 0], outputs[..., 1:].mean(1)


class Faulty(ByCell):
    def __init__(self, spec, fault):
        super().__init__(spec)
        self.fault = fault

    def forward(self, planes):
        logits, values = super().forward(planes)
        return {
            "short": lambda: (logits[:, 1:], values),
            "one value": lambda: (logits, values[:, 0]),
            "no values": lambda: logits,
            "branches on data": lambda: (logits, values if logits.sum() > 0 else -values),
            "nan": lambda: (logits * math.nan, values),
            "nan wins": lambda: (logits, values, values * math.nan),
            "no win head": lambda: omega_training.Outputs(logits, values, values, summary=values),
            "channels first": lambda: self.body(planes),
        }[self.fault]()


class Drift(omega_training.Section):
    """A random walk."""

    stride: float = pydantic.Field(0.01, gt=0, description="How far the weights move.")


class Drifting(omega_training.Learner):
    """Adds noise to the weights, and remembers how often."""

    def __init__(self, setup):
        super().__init__(setup)
        self.iterations = torch.zeros(())

    @torch.no_grad()
    def iterate(self, steps, seed):
        self.iterations += 1
        for weights in self.setup.model.network.parameters():
            weights += self.setup.config.settings.stride * torch.randn_like(weights)
        return 100, {"iterations": self.iterations}

    def state(self):
        return {"iterations": self.iterations}

    def restore(self, state):
        self.iterations = state["iterations"]


omega_training.register_network("dense", Dense)
omega_training.register_network("by-cell", ByCell)
omega_training.register_network("faulty", Faulty)
omega_training.register_algorithm("drift", Drifting, Drift)
omega_env.register_planes(
    "training-filled", lambda positions, _: positions.boards[..., None] > 0, [Plane("filled")]
)
omega_env.register_reward("training-margin", lambda positions: np.tanh(positions.margins()))
omega_env.register_reward("training-nan", lambda positions: positions.margins() * np.nan)
