"""For `omega play --import`: a user's own network. As a script, it saves one, untrained."""

import math
import sys
from pathlib import Path

import torch

from omega_env import make_game
from omega_training import register_network
from omega_training.models.checkpoint import Checkpoint, save_checkpoint
from omega_training.models.model import Model, make_blueprint


class Linear(torch.nn.Module):
    def __init__(self, spec):
        super().__init__()
        self.widths = [spec.actions, spec.players]
        self.layer = torch.nn.Linear(math.prod(spec.observation_shape), sum(self.widths))

    def forward(self, planes):
        return self.layer(planes.flatten(1).tanh()).split(self.widths, dim=1)


register_network("linear", Linear)

if __name__ == "__main__":
    torch.manual_seed(0)
    game, blueprint = make_game("omega", size=3), make_blueprint("linear", {}, None)
    network = Model.build(game, blueprint).network
    save_checkpoint(Path(sys.argv[1]), Checkpoint(game, network, blueprint=blueprint))
