"""Masks for Tianshou 2, on the Gymnasium env.

Tianshou's `PettingZooEnv` is no use for training: it keeps only the rewards that an agent gets
on its own steps, so all but the last mover lose the result of the game.
"""

from typing import Any, SupportsFloat

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from omega_env._utils.arrays import Array
from omega_training.models.model import masked_logits

__all__ = ["MaskedActor", "MaskedCritic", "MaskedEnv"]

Seen = dict[str, Array]
Info = dict[str, Any]


class MaskedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Observations become `{"obs": planes, "mask": legal actions}`, under Tianshou's names."""

    def __init__(self, env: gymnasium.Env[Array, Any]) -> None:
        super().__init__(env)
        actions = env.get_wrapper_attr("game").actions
        mask = spaces.Box(0, 1, (actions,), np.bool_)  # type: ignore[arg-type]
        self.observation_space = spaces.Dict(obs=env.observation_space, mask=mask)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Seen, Info]:
        planes, info = self.env.reset(seed=seed, options=options)
        return _with_mask(planes, info), info

    def step(self, action: Any) -> tuple[Seen, SupportsFloat, bool, bool, Info]:
        planes, reward, terminated, truncated, info = self.env.step(action)
        return _with_mask(planes, info), reward, terminated, truncated, info


def _with_mask(planes: Array, info: Info) -> Seen:
    return {"obs": planes, "mask": info["action_mask"].astype(np.bool_)}


class _OnPlanes(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def _evaluate(self, seen: Any) -> Tensor:
        device = next(self.parameters()).device
        output: Tensor = self.network(torch.as_tensor(seen["obs"], device=device).float())
        return output


class MaskedActor(_OnPlanes):
    """Makes an actor for `DiscreteActorPolicy` of any network from float planes to logits."""

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> tuple[Tensor, Any]:
        logits = self._evaluate(obs)
        return masked_logits(logits, torch.as_tensor(obs["mask"], device=logits.device)), state


class MaskedCritic(_OnPlanes):
    """Makes a critic for `MaskedEnv` of any network from float planes to a value."""

    def forward(self, obs: Any, state: Any = None, info: Any = None) -> Tensor:
        return self._evaluate(obs)
