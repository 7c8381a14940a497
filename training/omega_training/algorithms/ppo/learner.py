"""One rollout and update of MaskablePPO at a time."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch

from omega_env.agents import make_agent
from omega_env.core.flow import first_invalid
from omega_env.core.row import NOBODY
from omega_training.algorithms.league import DRAWN, LOST, WON, League
from omega_training.algorithms.learner import Every, Footprint, Learner, Need, Setup
from omega_training.algorithms.ppo import win_head
from omega_training.algorithms.ppo.settings import Ppo
from omega_training.algorithms.trial import try_reward
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.settings.curricula import stage_at
from omega_training.settings.schema import Config
from omega_training.settings.values import value_at

_STEPS_PER_WIN_HEAD_STEP = 4  # which keeps its games to a small part of the time
_POOL = "ppo.self_play.pool"
_RESULTS = {1: WON, 0: DRAWN, -1: LOST}  # by the env's `outcome`


class PpoLearner(Learner):
    remarks: ClassVar[Mapping[str, str]] = {_POOL: "which counts as 0 without a share of self-play"}

    def __init__(self, setup: Setup) -> None:
        # Stable-Baselines3 takes seconds to import, which other algorithms need not spend.
        from omega_training.algorithms.ppo.maskable import Maskable

        super().__init__(setup)
        self._settings: Ppo = setup.config.settings
        try_reward(setup.model.game, reward=self._settings.reward, shaped=self._settings.shaped)
        self._optimiser = setup.optimiser()
        named = {name: make_agent(setup.opponents[name]) for name in self._settings.opponent_names}
        self._league = League(named, setup.model, self._settings.self_play.pool_size)
        self._snapshots = Every(self._settings.self_play.snapshot_every)
        self._win_head = Every(_STEPS_PER_WIN_HEAD_STEP * win_head.GAMES * setup.model.game.cells)
        mix = dict(zip(self._league.agents, self._shares(0), strict=True))
        self._ppo = Maskable(self._settings, setup.model, self._optimiser, mix)
        self.env = self._ppo.env
        # Each run has its own stretch of game seeds, far from those that people evaluate on.
        self.env.matches.seed(int(np.random.default_rng(setup.config.seed).integers(2**62)))
        self.env.matches.reset(self.env.matches.everyone)

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        settings, model = self._settings, self.setup.model
        league, pool = self._league, settings.self_play
        tally = np.zeros((len(league.agents), 3))

        def on_game_over(info: dict[str, Any]) -> None:
            tally[info["opponent"], _RESULTS[info["outcome"]]] += 1
            league.record(info["opponent"], loss=(1 - info["outcome"]) / 2)

        self.env.matches.set_weights(self._shares(steps))
        rate = value_at(self.setup.config.learning_rate, steps)
        figures = self._ppo.learn(rate, value_at(settings.entropy_weight, steps), on_game_over)
        figures |= league.win_rates(tally)
        if self._win_head.is_due(steps, settings.rollout_steps):
            with model.on_policy():
                figures["win_loss"] = win_head.fit_win_head(model, self._optimiser, seed)
        if pool.pool_size and self._snapshots.is_due(steps, settings.rollout_steps):
            league.take_snapshot()
        return settings.rollout_steps, figures

    def _shares(self, step: int) -> list[float]:
        """The pool has its share of the games, and the curriculum divides the rest."""
        weights = stage_at(self._settings.curriculum, step).opponents
        share, total = value_at(self._settings.self_play.share, step), sum(weights.values())
        named = {name: (1 - share) * weight / total for name, weight in weights.items()}
        return self._league.shares(named, past=share)

    def state(self) -> Tensors:
        games = {name: torch.from_numpy(a) for name, a in self.env.matches.state_dict().items()}
        return (
            prefixed("optimiser", self._optimiser.tensors())
            | prefixed("opponents", self._league.state())
            | prefixed("games", games)
        )

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        self._league.restore(under("opponents", state))
        for name, array in self.env.matches.state_dict().items():
            array[:] = state[f"games/{name}"].numpy()
        if first_invalid(self.env.game.rules, self.env.matches.rows) != NOBODY:
            raise ValueError("its games in progress are not positions of their board")

    @classmethod
    def fixed(cls, config: Config) -> dict[str, Any]:
        ppo: Ppo = config.settings
        return {
            "ppo.envs": ppo.envs,
            "ppo.reward": ppo.reward,
            "ppo.shaped": ppo.shaped,
            "the opponents in ppo.curriculum": ppo.opponent_names,
            _POOL: ppo.self_play.pool_size,
        }

    @classmethod
    def memory(cls, config: Config, footprint: Footprint) -> dict[str, Need]:
        ppo: Ppo = config.settings
        batch = min(ppo.batch_size, ppo.rollout_steps)
        step = footprint.observation + 3 * config.make_game().actions  # SB3's masks are floats
        return {
            "ppo.rollout_steps": Need(2 * ppo.rollout_steps * step),  # SB3 reorders it in a copy
            "ppo.batch_size": Need(batch * footprint.activations, on_device=True),
            "ppo.envs": Need(ppo.envs * 8 * footprint.observation, on_device=True),
            _POOL: Need(ppo.self_play.pool_size * footprint.weights, on_device=True),
        }
