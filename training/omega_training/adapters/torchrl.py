"""Self-play on TorchRL: the PettingZoo env in its wrapper, and rollouts sorted out by seat."""

import warnings
from typing import Any

import torch
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.envs import PettingZooWrapper

from omega_env.core.game import Game
from omega_env.envs.aec import BoardGameEnv

__all__ = ["make_env", "own_steps"]

_GROUP = "players"


def make_env(game: str | Game, *, seed: int | None = None, **options: Any) -> PettingZooWrapper:
    """All seats are in the group `players`, whose `mask` marks the one to move."""
    env = BoardGameEnv(game, **options)
    with warnings.catch_warnings():
        # It warns of every PettingZoo release but one, which is older than those we support.
        warnings.filterwarnings("ignore", "PettingZoo in TorchRL is tested")
        group_map = {_GROUP: env.possible_agents}
        return PettingZooWrapper(env, group_map=group_map, use_mask=True, seed=seed)


def own_steps(rollout: TensorDictBase) -> TensorDictBase:
    """One row for each step taken, seat after seat, as single-agent losses and `GAE` expect.

    The wrapper pays a waiting seat on rows whose `mask` is false, so filtering by the mask
    loses most results. Here a step's `next` holds all that its seat earned until it moved
    again or the game ended, and what it saw then. Where the rollout stops in mid-game, each
    seat's last step is marked truncated. Time is the last axis of `rollout`.
    """
    stops = rollout["next", "done"].squeeze(-1).clone()
    stops[..., -1] = True
    stops, rows = stops.flatten(), rollout.reshape(-1)
    seats = range(rows[_GROUP].shape[-1])
    return torch.cat([_steps_of(seat, rows, stops) for seat in seats])


def _steps_of(seat: int, rows: TensorDictBase, stops: Tensor) -> TensorDictBase:
    before, after = rows[_GROUP][:, seat], rows["next", _GROUP][:, seat]
    starts = before["mask"].nonzero().squeeze(-1)
    closing_rows = (after["mask"] | stops).nonzero().squeeze(-1)
    ends = closing_rows[torch.searchsorted(closing_rows, starts)]

    rewards = after["reward"].double()  # or long sums would blur small rewards
    earned = rewards.cumsum(dim=0)
    following = after[ends]
    following["reward"] = (earned[ends] - earned[starts] + rewards[starts]).float()
    following["done"] = stops[ends, None]
    following["truncated"] = following["done"] & ~following["terminated"]

    steps = before[starts]
    steps["seat"] = torch.full_like(starts, seat)
    steps["next"] = following
    return steps
