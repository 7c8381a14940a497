"""Any model under sb3-contrib's MaskablePPO."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor

from omega_env.arrays import Array
from omega_training.adapters.sb3 import NativeVecEnv
from omega_training.algorithms.ppo.settings import Ppo
from omega_training.models.masking import masked_log_softmax, sample_actions
from omega_training.models.model import Model
from omega_training.models.optimiser import Optimiser

_LOGGED = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "explained_variance")


class _Policy(MaskableActorCriticPolicy):
    """Works on log-probabilities directly: torch's `Categorical` rejects very peaked ones."""

    def __init__(self, *spaces_and_schedule: Any, model: Model, optimiser: Optimiser) -> None:
        super().__init__(*spaces_and_schedule)
        self._model = model
        self.network = model.network  # so that SB3 clips its gradients
        self.optimizer = optimiser  # type: ignore[assignment]

    def _build(self, lr_schedule: Any) -> None:
        """The network and its optimiser come ready made."""

    def set_training_mode(self, mode: bool) -> None:
        """The network learns as it plays; see `Model.on_policy`."""

    def _assess(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        outputs = self._model(observations)
        legal = torch.as_tensor(masks, device=self._model.device)
        return masked_log_softmax(outputs.logits, legal), outputs.values[:, :1]

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: np.ndarray | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_policy, values = self._assess(obs, action_masks)
        actions = log_policy.argmax(1) if deterministic else sample_actions(log_policy)
        return actions, values, log_policy.gather(1, actions[:, None])[:, 0]

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_policy, values = self._assess(obs, action_masks)
        entropy = -(log_policy.exp() * log_policy).sum(1)
        return values, log_policy.gather(1, actions[:, None])[:, 0], entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self._model(obs).values[:, :1]


class _OngoingGames(NativeVecEnv):
    """SB3 resets its env before each rollout of ours. The games go on from where they are."""

    def reset(self) -> Array:
        return self.matches.observe()[0]


class Maskable:
    """MaskablePPO, taken one rollout at a time, so that it keeps nothing between them."""

    def __init__(
        self, settings: Ppo, model: Model, optimiser: Optimiser, opponent: dict[Any, float]
    ) -> None:
        self._settings, self._model = settings, model
        self.env = _OngoingGames(
            model.game,
            settings.envs,
            opponent=opponent,
            planes=model.planes,
            reward=settings.reward,
            shaped=settings.shaped,
        )
        self._ppo = MaskablePPO(
            _Policy,
            self.env,
            n_steps=settings.rollout_steps // settings.envs,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            vf_coef=settings.value_weight,
            policy_kwargs={"model": model, "optimiser": optimiser},
            device=model.device,
        )
        self._ppo.set_logger(Logger(None, []))

    def learn(
        self, rate: float, entropy_weight: float, on_game_over: Callable[[dict[str, Any]], None]
    ) -> dict[str, float]:
        """Gather one rollout, learn from it, and return SB3's figures."""

        def after_step(step: dict[str, Any], _: object) -> bool:
            for env in np.flatnonzero(step["dones"]):
                on_game_over(step["infos"][env])
            return True

        ppo, steps = self._ppo, self._settings.rollout_steps
        ppo.lr_schedule, ppo.ent_coef = ConstantSchedule(rate), entropy_weight
        with self._model.on_policy():
            ppo.learn(steps, ConvertCallback(after_step), log_interval=2**62)
        self._model.update_statistics(self._some_observations())
        return {name: float(ppo.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}

    def _some_observations(self) -> Array:
        """A batch that is spread over the rollout, and so over the stages of a game."""
        seen: Array = self._ppo.rollout_buffer.observations
        count = min(self._settings.batch_size, len(seen))
        return seen[np.linspace(0, len(seen) - 1, count, dtype=int)]
