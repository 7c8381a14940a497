"""Self-play on TorchRL: a batch of games, and one game whose rollouts are sorted out by seat."""

import warnings
from typing import Any

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.data import Binary, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase, PettingZooWrapper

from omega_env import make_batch
from omega_env.batching.batch import BatchStep
from omega_env.core.game import Game
from omega_env.envs.aec import BoardGameEnv

__all__ = ["BatchEnv", "make_env", "own_steps"]

_GROUP = "players"


class BatchEnv(EnvBase):
    """Many games in compiled code, with every seat the policy's. It takes `make_batch`'s options.

    `observation`, `action_mask` and `action` are those of the `player` to move.
    `("players", "reward")` holds every player's reward, by number.
    """

    def __init__(
        self, game: str | Game, games: int, *, seed: int | None = None, **options: Any
    ) -> None:
        batch = make_batch(game, games, autoreset=False, **options)
        super().__init__(batch_size=[games], device="cpu")
        self.batch, self.game = batch, batch.game
        first, players = batch.reset(seed), self.game.players
        planes, actions = torch.from_numpy(first.observation[0]), first.action_mask.shape[1]
        self.observation_spec = Composite(
            observation=Unbounded(planes.shape, dtype=planes.dtype),
            action_mask=Binary(actions, dtype=torch.bool),
            player=Categorical(players),
        ).expand(games)
        self.action_spec = Categorical(actions, (games,))
        rewards = Composite(reward=Unbounded((players, 1)), shape=[players])
        self.reward_spec = Composite({_GROUP: rewards}).expand(games)
        flags = {key: Binary(1, dtype=torch.bool) for key in ("done", "terminated", "truncated")}
        self.done_spec = Composite(flags).expand(games)
        batch.reseed(seed)

    def _set_seed(self, seed: int | None) -> None:
        self.batch.reseed(seed)

    def _reset(self, tensordict: TensorDictBase | None = None, **_: Any) -> TensorDictBase:
        chosen = None if tensordict is None else tensordict.get("_reset", None)
        shown = self.batch.reset() if chosen is None else self.batch.restart(chosen[:, 0].numpy())
        return self._shown(shown)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        step = self.batch.step(tensordict["action"].numpy())
        rewards = torch.from_numpy(step.rewards)
        by_player = TensorDict({"reward": rewards[..., None]}, rewards.shape)
        return self._shown(step).set(_GROUP, by_player)

    def _shown(self, step: BatchStep) -> TensorDictBase:
        done = step.terminated | step.truncated
        arrays = {
            "observation": step.observation,
            "action_mask": step.action_mask.view(bool),
            "player": step.player,
            "done": done[:, None],
            "terminated": step.terminated[:, None],
            "truncated": step.truncated[:, None],
        }
        shown = TensorDict({key: torch.from_numpy(one) for key, one in arrays.items()}, len(done))
        # So that random actions are legal. A game that is over ignores its action.
        self.action_spec.update_mask(shown["action_mask"] | shown["done"])
        return shown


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
