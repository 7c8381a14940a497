"""Our network as a policy of sb3-contrib."""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from omega_training.models.board import BoardNetwork, masked_log_softmax
from omega_training.models.optimiser import Optimiser


class BoardPolicy(MaskableActorCriticPolicy):
    """Works on log-probabilities directly: torch's `Categorical` rejects very peaked ones."""

    def __init__(
        self,
        *spaces_and_schedule: Any,
        network: BoardNetwork,
        columns: Tensor,
        optimiser: Optimiser,
    ) -> None:
        super().__init__(*spaces_and_schedule)
        self.network = network
        self.columns = columns.to(network.device)
        self.optimizer = optimiser  # type: ignore[assignment]

    def _build(self, lr_schedule: Any) -> None:
        """The network and its optimiser come ready made."""

    def _assess(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        prediction = self.network(observations, self.columns)
        legal = torch.as_tensor(masks, device=self.device)
        return masked_log_softmax(prediction.logits, legal), prediction.to_come[:, :1]

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_policy, values = self._assess(obs, action_masks)
        if deterministic:
            actions = log_policy.argmax(1, keepdim=True)
        else:
            actions = torch.multinomial(log_policy.exp(), 1)
        return actions[:, 0], values, log_policy.gather(1, actions)[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_policy, values = self._assess(obs, action_masks)
        entropy = -(log_policy.exp() * log_policy).sum(1)
        return values, log_policy.gather(1, actions[:, None])[:, 0], entropy

    def predict_values(self, obs: Any) -> Tensor:
        values: Tensor = self.network(obs, self.columns).to_come[:, :1]
        return values
