"""Trains a small transformer with PPO and with AlphaZero, and rates each in a new process."""

import subprocess
import sys
from pathlib import Path

import torch
from torch import Tensor, nn

import omega_training


class Transformer(nn.Module):
    """Each cell is a token."""

    def __init__(self, spec: omega_training.NetworkSpec, width: int = 16) -> None:
        super().__init__()
        self.squares = nn.Buffer(torch.tensor(spec.game.grid.square_of).long(), persistent=False)
        self.embed = nn.Linear(spec.observation_shape[-1], width)
        self.places = nn.Parameter(torch.randn(1, spec.game.cells, width) / 10)
        self.mix = nn.TransformerEncoderLayer(
            width, 1, 2 * width, dropout=0, batch_first=True, norm_first=True
        )
        self.policy, self.value = nn.Linear(width, 1), nn.Linear(width, spec.players)

    def forward(self, planes: Tensor) -> tuple[Tensor, Tensor]:
        cells = planes.flatten(1, 2)[:, self.squares].asinh()  # counts run up to 127
        tokens = self.mix(self.embed(cells) + self.places)
        return self.policy(tokens).squeeze(2), self.value(tokens.mean(1))


omega_training.register_network("transformer", Transformer)

COMMON = {
    "game": {"name": "omega", "size": 4},
    "network": {"name": "transformer", "options": {"width": 16}},
    "learning_rate": {20_000: 0.02, 40_000: 0.004},
    "evaluation": {"games": 100, "opponents": ["random"]},
}
PPO = {"rollout_steps": 1024, "value_weight": 0.05, "curriculum": [{"opponents": {"random": 1}}]}
ALPHAZERO = {"boards": [{"games": 32}], "simulations": 4, "warm_start": {"steps": 4000}}
RUNS = {"ppo": {"steps": 40_000, "ppo": PPO}, "alphazero": {"steps": 6000, "alphazero": ALPHAZERO}}

if __name__ == "__main__":
    for algorithm, settings in RUNS.items():
        run = omega_training.train({**COMMON, "algorithm": algorithm, **settings}, workers=1)
        # A checkpoint holds only the name "transformer", so the new process imports this file.
        rate = ["eval", str(run.path.resolve()), "random", "--games", "400", "--seed", "1000"]
        command = [sys.executable, "-m", "omega_env", *rate, "--import", Path(__file__).stem]
        subprocess.run([*command, "--workers", "1"], cwd=Path(__file__).parent, check=True)
