"""Masks for Tianshou 2, on the Gymnasium env.

Tianshou's `PettingZooEnv` is no use for training: it keeps only the rewards that an agent gets
on its own steps, so all but the last mover lose the result of the game.
"""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import ArrayLike
from tianshou.data import Batch
from torch import Tensor, nn

from omega_env._utils.arrays import Array, Flags, Floats, Ints
from omega_env.batching.checks import checked_actions, chosen_games
from omega_env.core.game import Game
from omega_env.envs.matches import AgainstOpponents, Matches
from omega_training.models.model import Outputs, masked_logits, outputs_of

__all__ = ["MaskedActor", "MaskedCritic", "MaskedEnv", "MaskedVectorEnv"]

Seen = dict[str, Array]
Info = dict[str, Any]


class MaskedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Observations become `{"obs": planes, "mask": legal actions}`, under Tianshou's names."""

    def __init__(self, env: gymnasium.Env[Array, Any]) -> None:
        super().__init__(env)
        self.observation_space = _masked_space(env.observation_space, env.get_wrapper_attr("game"))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Seen, Info]:
        planes, info = self.env.reset(seed=seed, options=options)
        return _with_mask(planes, info), info

    def step(self, action: Any) -> tuple[Seen, SupportsFloat, bool, bool, Info]:
        planes, reward, terminated, truncated, info = self.env.step(action)
        return _with_mask(planes, info), reward, terminated, truncated, info


class MaskedVectorEnv(AgainstOpponents):
    """For a `Collector`, in place of `DummyVectorEnv` over `MaskedEnv`, with no loop over games.

    It takes the Gymnasium env's options. Infos hold only what `full_infos` and `illegal` add.
    """

    is_async, render_mode = False, None

    def __init__(self, game: str | Game, num_envs: int, **options: Any) -> None:
        self._matches = matches = Matches(game, num_envs, **options)
        space = _masked_space(matches.observer.make_space(), self.game)
        self.observation_space = [space] * len(self)
        self.action_space = [spaces.Discrete(self.game.actions)] * len(self)

    def __len__(self) -> int:
        return self._matches.count

    def seed(self, seed: int | None = None) -> None:
        """Game `i` gets `seed + i`."""
        self._matches.seed(seed)

    def reset(
        self, env_id: ArrayLike | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Batch, Array]:
        games = self._games(env_id)
        self._matches.reset(games, options)
        return self._seen(games), self._infos(games)

    def step(
        self, action: ArrayLike, id: ArrayLike | None = None
    ) -> tuple[Batch, Floats, Flags, Flags, Array]:
        games, actions = self._games(id), np.zeros(len(self), np.int64)
        actions[games] = checked_actions(action, len(games))
        rewards, terminated, truncated = self._matches.step(actions, games)
        infos = self._infos(games)
        return self._seen(games), rewards[games], terminated[games], truncated[games], infos

    def close(self) -> None:
        """There is nothing to release."""

    def _games(self, ids: ArrayLike | None) -> Ints:
        return np.arange(len(self)) if ids is None else chosen_games(np.atleast_1d(ids), len(self))

    def _seen(self, games: Ints) -> Batch:
        planes, masks = self._matches.observe(games)
        return Batch(obs=planes, mask=masks.view(np.bool_))

    def _infos(self, games: Ints) -> Array:
        columns = self._matches.constant_infos().items()
        return np.array([{key: column[game] for key, column in columns} for game in games])


def _masked_space(planes: spaces.Space[Any], game: Game) -> spaces.Dict:
    mask = spaces.Box(0, 1, (game.actions,), np.bool_)  # type: ignore[arg-type]
    return spaces.Dict(obs=planes, mask=mask)


def _with_mask(planes: Array, info: Info) -> Seen:
    return {"obs": planes, "mask": info["action_mask"].astype(np.bool_)}


class _OnPlanes(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def _evaluate(self, seen: Any) -> Outputs:
        device = next(self.parameters()).device
        return outputs_of(self.network, torch.as_tensor(seen["obs"], device=device))


class MaskedActor(_OnPlanes):
    """For `DiscreteActorPolicy`: a network of ours, or any from float planes to logits."""

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        logits = self._evaluate(obs).logits
        return masked_logits(logits, torch.as_tensor(obs["mask"], device=logits.device)), state


class MaskedCritic(_OnPlanes):
    """A critic from a network of ours, or any from float planes to a value."""

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> Tensor:
        return self._evaluate(obs).values
