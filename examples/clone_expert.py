"""Behaviour cloning: learn from a Minari dataset of `expert`'s games, and then play `greedy`.

    python examples/clone_expert.py

It needs the `train` and `minari` extras, and keeps the dataset for the next run.
"""

import argparse
import re

import minari
import numpy as np
import torch
from common import MATCH_SEED, report
from torch import Tensor, nn

import omega_env
from omega_env.agents import policy_agent
from omega_env.arena import play_match
from omega_env.datasets import make_dataset


class Actor(nn.Module):
    """One logit for each cell, not yet masked, from a convolution whose weights all cells share."""

    def __init__(self, game: omega_env.Game, planes: int, width: int = 32) -> None:
        super().__init__()
        self.squares = game.grid.square_of.tolist()
        self.convolution = nn.Conv2d(planes, width, kernel_size=3, padding=1)
        self.own = nn.Linear(planes, width)
        self.head = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.head.weight)  # start with no preference

    def forward(self, planes: Tensor) -> Tensor:
        planes = planes.float()
        planes = planes / (1 + planes.abs() / 4)  # counts run to 127, and flags only to 1
        around = self.convolution(planes.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        cells = (self.own(planes) + around / 9).flatten(1, 2)[:, self.squares].relu()
        logits: Tensor = self.head(cells).squeeze(-1)
        return logits


def teachers_games(teacher: str, game: omega_env.Game, games: int) -> minari.MinariDataset:
    name = re.sub(r"\W", "_", teacher)
    dataset_id = f"omega/{name}-side{game.options['size']}-{games}-v0"
    known = minari.list_local_datasets().get(dataset_id)
    if known and known["omega_env"]["finished"]:
        return minari.load_dataset(dataset_id)
    return make_dataset(
        dataset_id, [teacher], game=game, games=games, features=True, overwrite=True
    )


def examples_in(dataset: minari.MinariDataset) -> tuple[Tensor, Tensor, Tensor]:
    """Planes, masks and targets: the teacher's whole policy if it gave one, or else its move."""
    parts = []
    for episode in dataset:
        masks = episode.infos["action_mask"][:-1]  # no action follows the last observation
        moves = np.eye(masks.shape[1], dtype=np.float32)[episode.actions]
        targets = episode.infos["policy"][:-1] if "policy" in episode.infos else moves
        parts.append((episode.observations[:-1], masks.astype(bool), targets))
    planes, masks, targets = (torch.as_tensor(np.concatenate(p)) for p in zip(*parts, strict=True))
    return planes, masks, targets


def clone(dataset: minari.MinariDataset, game: omega_env.Game, epochs: int) -> Actor:
    planes, masks, targets = examples_in(dataset)
    actor = Actor(game, planes.shape[-1])
    optimiser = torch.optim.Adam(actor.parameters(), lr=1e-2)
    for epoch in range(1, epochs + 1):
        losses = []
        for batch in torch.randperm(len(planes)).split(128):
            logits = actor(planes[batch]).masked_fill(~masks[batch], -1e9)
            loss = torch.nn.functional.cross_entropy(logits, targets[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        print(f"epoch {epoch}: cross-entropy {np.mean(losses):.3f} on {len(planes):,} steps")
    return actor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teacher", default="expert", help="default: %(default)s")
    for name, default in {"size": 5, "lessons": 300, "epochs": 4, "games": 400, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    flags = parser.parse_args()
    torch.manual_seed(flags.seed)

    game = omega_env.make_game("omega", size=flags.size)
    actor = clone(teachers_games(flags.teacher, game, flags.lessons), game, flags.epochs)
    agent = policy_agent(lambda planes, masks: actor(torch.as_tensor(planes)), features=True)
    match = play_match(game, agent, "greedy", flags.games, MATCH_SEED)
    report("the clone", [1] * match.wins + [0] * match.draws + [-1] * match.losses, "greedy")


if __name__ == "__main__":
    main()
