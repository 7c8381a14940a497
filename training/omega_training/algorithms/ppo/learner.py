"""One rollout and update of MaskablePPO at a time."""

from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule

from omega_env.core.game import Game
from omega_training.adapters.sb3 import NativeVecEnv
from omega_training.algorithms.learner import is_due
from omega_training.algorithms.ppo import win_head
from omega_training.algorithms.ppo.opponents import Opponents
from omega_training.algorithms.ppo.policy import BoardPolicy
from omega_training.config.schema import Config, value_at
from omega_training.models.board import BoardNetwork, action_columns
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.optimiser import Optimiser

_STEPS_PER_WIN_HEAD_STEP = 4  # which keeps its games to a small part of the time
_LOGGED = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "explained_variance")


class _Results(BaseCallback):
    """Notes how each game ends."""

    def __init__(self, opponents: Opponents) -> None:
        super().__init__()
        self._opponents = opponents
        self.outcomes: list[int] = []

    def _on_step(self) -> bool:
        for env in np.flatnonzero(self.locals["dones"]):
            info = self.locals["infos"][env]
            self.outcomes.append(info["outcome"])
            self._opponents.record(info["opponent"], info["outcome"])
        return True


class PpoLearner:
    def __init__(self, config: Config, game: Game, network: BoardNetwork) -> None:
        self._config, settings = config, config.ppo
        self._network = network
        self._optimiser = Optimiser(network, config.weight_decay)
        self.opponents = Opponents(settings, game, network)
        self.env = NativeVecEnv(
            game,
            settings.envs,
            opponent=dict(zip(self.opponents.agents, self.opponents.weights(0), strict=True)),
            features=True,
            reward=settings.reward,
            shaped=settings.shaped,
        )
        policy: dict[str, Any] = {"columns": action_columns(game), "optimiser": self._optimiser}
        self._model = MaskablePPO(
            BoardPolicy,
            self.env,
            n_steps=settings.rollout_steps // settings.envs,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            vf_coef=settings.value_weight,
            policy_kwargs={"network": network, **policy},
            device=network.device,
        )
        self._model.set_logger(Logger(None, []))
        # Each run has its own stretch of game seeds, far from those that people evaluate on.
        self.env.matches.seed(int(np.random.default_rng(config.seed).integers(2**62)))
        self.env.reset()

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        model, settings = self._model, self._config.ppo
        torch.manual_seed(seed)
        np.random.seed(seed)  # SB3 shuffles with NumPy's global generator
        model.lr_schedule = ConstantSchedule(value_at(self._config.learning_rate, steps))
        model.ent_coef = value_at(settings.entropy_weight, steps)
        model._last_obs = self.env.matches.observe()[0]
        model._last_episode_starts = np.zeros(settings.envs, np.bool_)  # not read for step 0
        self.env.matches.set_weights(self.opponents.weights(steps))

        results = _Results(self.opponents)
        model.learn(settings.rollout_steps, results, log_interval=2**62, reset_num_timesteps=False)
        figures = {name: float(model.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}
        if results.outcomes:
            figures["win_rate"] = float(np.mean(np.array(results.outcomes) == 1))
        after, game = steps + settings.rollout_steps, self.env.game
        if is_due(_STEPS_PER_WIN_HEAD_STEP * win_head.GAMES * game.cells, steps, after):
            figures["win_loss"] = win_head.fit_win_head(self._network, self._optimiser, game, seed)
        self.opponents.snapshot_if_due(steps, after)
        return settings.rollout_steps, figures

    def state(self) -> Tensors:
        games = {name: torch.from_numpy(a) for name, a in self.env.matches.state_dict().items()}
        return (
            prefixed("optimiser", self._optimiser.tensors())
            | prefixed("opponents", self.opponents.state())
            | prefixed("games", games)
        )

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        self.opponents.restore(under("opponents", state))
        for name, array in self.env.matches.state_dict().items():
            array[:] = state[f"games/{name}"].numpy()
