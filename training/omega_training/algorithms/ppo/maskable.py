"""Any model under sb3-contrib's MaskablePPO."""

from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from omega_env._utils.arrays import Array
from omega_training.models.model import Model, Outputs, masked_log_softmax, sample_actions
from omega_training.models.optimiser import Optimiser
from omega_training.sb3_env import NativeVecEnv


class Policy(MaskableActorCriticPolicy):
    """Works on log-probabilities directly: torch's `Categorical` rejects very peaked ones."""

    @abstractmethod
    def outputs(self, observations: Any) -> Outputs:
        """The network's logits, values and win logits."""

    def _build(self, lr_schedule: Any) -> None:
        """A subclass brings the network and its optimiser."""

    def set_training_mode(self, mode: bool) -> None:
        """The network learns as it plays; see `Model.on_policy`."""

    def _log_policy_and_values(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        outputs = self.outputs(observations)
        legal = torch.as_tensor(True if masks is None else masks, device=outputs.logits.device)
        return masked_log_softmax(outputs.logits, legal), outputs.values[:, :1]

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_policy, values = self._log_policy_and_values(obs, action_masks)
        actions = log_policy.argmax(1) if deterministic else sample_actions(log_policy)
        return actions, values, log_policy.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_policy, values = self._log_policy_and_values(obs, action_masks)
        entropy = -(log_policy.exp() * log_policy).sum(1)
        return values, log_policy.gather(1, actions[:, None])[:, 0], entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.outputs(obs).values[:, :1]

    def _predict(  # type: ignore[override]
        self, observation: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        return self.forward(observation, deterministic, action_masks)[0]

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        log_policy, _ = self._log_policy_and_values(obs, action_masks)
        return self.action_dist.proba_distribution(log_policy)


class ModelPolicy(Policy):
    """A run's model, with its optimiser."""

    def __init__(self, *spaces_and_schedule: Any, model: Model, optimiser: Optimiser) -> None:
        super().__init__(*spaces_and_schedule)
        self._model = model
        self.network = model.network  # so that SB3 clips its gradients
        self.optimizer = optimiser  # type: ignore[assignment]

    def outputs(self, observations: Any) -> Outputs:
        return self._model(observations)


class OngoingGames(NativeVecEnv):
    """SB3 resets its env before each rollout of ours. The games go on from where they are."""

    def reset(self) -> Array:
        return self._matches.observe()[0]
