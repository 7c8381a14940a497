"""What the examples share: their flags, a tiny network, and the match against `random`."""

import argparse
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn

import omega_env
from omega_env import Game

#: Feature planes and a reward for every step. With them, a few thousand steps beat `random`.
EASY: dict[str, Any] = {"features": True, "reward": "margin", "shaped": True}
#: Far from the seeds that training uses.
MATCH_SEED = 1_000_000


def parse_flags(
    description: str | None, algorithms: Sequence[str] = (), **defaults: int
) -> argparse.Namespace:
    """The usual flags, and one for each of `defaults`. `game` comes back as a `Game`."""
    parser = argparse.ArgumentParser(description=description)
    if algorithms:
        parser.add_argument("algorithm", choices=algorithms)
    parser.add_argument("--game", default="omega", help="omega or oomw")
    parser.add_argument("--size", type=int, help="of the board")
    for name, default in {"players": 2, "games": 400, "seed": 0, **defaults}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="default: %(default)s")
    flags = parser.parse_args()
    if flags.games < 1:
        parser.error(f"--games must be at least 1, not {flags.games}")
    size = {} if flags.size is None else {"size": flags.size}
    try:
        flags.game = omega_env.make_game(flags.game, players=flags.players, **size)
    except omega_env.InputError as error:
        parser.error(str(error))
    return flags


def env_id(game: Game) -> str:
    return f"omega_env/{game.title}-v0"


class Cells(nn.Module):
    """From planes, flattened or not, to `width` numbers for each cell, shared weights for all."""

    def __init__(self, game: Game, shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.shape = shape
        self.squares = game.grid.square_of.tolist()
        self.convolution = nn.Conv2d(shape[-1], width, kernel_size=3, padding=1)
        self.own = nn.Linear(shape[-1], width)

    def forward(self, planes: Tensor) -> Tensor:
        planes = planes.reshape(-1, *self.shape).float()
        planes = planes / (1 + planes.abs() / 4)  # counts run to 127, and flags only to 1
        around = self.convolution(planes.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        hidden: Tensor = self.own(planes) + around / 9
        return hidden.flatten(1, 2)[:, self.squares].relu()


class Actor(nn.Module):
    """One logit for each cell, not yet masked."""

    def __init__(self, game: Game, shape: tuple[int, ...], width: int = 16) -> None:
        super().__init__()
        self.cells = Cells(game, shape, width)
        self.head = nn.Linear(width, 1, bias=False)
        nn.init.zeros_(self.head.weight)  # start with no preference

    def forward(self, planes: Tensor) -> Tensor:
        logits: Tensor = self.head(self.cells(planes)).squeeze(-1)
        return logits


class Critic(nn.Module):
    """The observer's expected return, in a column."""

    def __init__(self, game: Game, shape: tuple[int, ...], width: int = 8) -> None:
        super().__init__()
        self.cells = Cells(game, shape, width)
        self.head = nn.Linear(width, 1)

    def forward(self, planes: Tensor) -> Tensor:
        values: Tensor = self.head(self.cells(planes).mean(dim=1))
        return values


@torch.no_grad()
def play_random(actor: nn.Module, game: Game, games: int) -> list[int]:
    """The outcomes, 1, 0 or -1, of the actor's likeliest moves from a random seat."""
    envs = gymnasium.make_vec(env_id(game), games, features=True, **game.options)
    planes, infos = envs.reset(seed=MATCH_SEED)
    # Only each env's first game counts, or short games would count more often.
    outcomes: dict[int, int] = {}
    while len(outcomes) < games:
        logits = actor(torch.as_tensor(planes)).numpy()
        actions = np.where(infos["action_mask"], logits, -np.inf).argmax(axis=1)
        planes, _, terminated, truncated, infos = envs.step(actions)
        for index in np.flatnonzero(terminated | truncated).tolist():
            outcomes.setdefault(index, infos["outcome"][index])
    return list(outcomes.values())


def report(who: str, outcomes: Iterable[int], opponent: str = "random") -> None:
    count = Counter(outcomes)
    print(
        f"{who} against {opponent}: {count[1]} wins, {count[0]} draws, {count[-1]} losses "
        f"({count[1] / count.total():.1%} of {count.total()} games)"
    )
