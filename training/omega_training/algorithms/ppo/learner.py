"""The learner `ppo`: MaskablePPO, one rollout at a time, with win logits fitted on the side."""

import itertools
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor
from torch.nn import functional

from omega_env.agents import make_agent
from omega_env.batching.batch import Batch
from omega_env.batching.stepping import win_probabilities_of
from omega_training.algorithms import league
from omega_training.algorithms.league import Curriculum, League, Snapshots, Stage
from omega_training.algorithms.learner import Every, Footprint, Learner, Need, Setup, tried_payer
from omega_training.config import values
from omega_training.config.schema import Config
from omega_training.config.values import Count, Fraction, Positive, Schedule, Section, Share, Weight
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.model import Model, masked_log_softmax, sample_actions
from omega_training.models.optimiser import Optimiser

_LOGGED = ("policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "explained_variance")
_POOL = "ppo.self_play.pool"
_RESULTS = {1: league.WON, 0: league.DRAWN, -1: league.LOST}  # by the env's `outcome`

_WIN_GAMES, _WIN_UPDATES = 64, 16  # in each fit of the win logits
_LARGEST_WIN_BATCH = 256  # for a whole network
_STEPS_PER_WIN_STEP = 4  # which keeps those games to a small part of the time


class PoolShare(Snapshots):
    share: Share = Field(default={0: 0.0}, description="A schedule: the pool's share of games.")

    @property
    def pool_size(self) -> int:
        return self.pool if any(self.share.values()) else 0


class Ppo(Section):
    """sb3-contrib's MaskablePPO, in one seat against opponents."""

    envs: Count = Field(default=128, le=2**20, description="Games at once.")
    rollout_steps: Count = Field(
        default=4096,
        le=2**20,
        description="Steps in an iteration, over all envs; a multiple of `envs`.",
    )
    batch_size: Count = Field(default=256, ge=2, description="Steps in a minibatch.")
    epochs: Count = Field(default=1, le=1000, description="Passes over each rollout.")
    gamma: Fraction = Field(default=1.0, description="The discount.")
    gae_lambda: Fraction = Field(default=0.8, description="How far ahead an advantage looks.")
    clip_range: Positive = Field(default=0.2, description="The limit on a change of probability.")
    entropy_weight: Schedule = Field(default={0: 0.01}, description="A schedule: the bonus.")
    value_weight: Weight = Field(default=0.5, description="The weight of the critic's loss.")
    reward: str = Field(default="margin", description="`win`, `margin`, or a registered reward.")
    shaped: bool = Field(default=True, description="Whether steps are paid the reward's change.")
    curriculum: Curriculum = Field(
        default=[Stage(opponents={"heuristic": 1})], description="Stages, each with its opponents."
    )
    self_play: PoolShare = Field(default=PoolShare(), description="Past networks as opponents.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.rollout_steps % self.envs or self.rollout_steps < 2:
            raise ValueError(
                f"rollout_steps ({self.rollout_steps}) must be at least 2 "
                f"and a multiple of envs ({self.envs})"
            )
        if self.rollout_steps % self.batch_size == 1:
            raise ValueError(f"a batch_size of {self.batch_size} leaves a last batch of one step")
        return self


class PpoLearner(Learner):
    remarks: ClassVar[Mapping[str, str]] = {_POOL: "which counts as 0 without a share of self-play"}

    def __init__(self, setup: Setup) -> None:
        # Stable-Baselines3 takes seconds to import, which other algorithms need not spend.
        from sb3_contrib import MaskablePPO
        from stable_baselines3.common.logger import Logger

        from omega_training.algorithms.ppo.maskable import ModelPolicy, OngoingGames

        super().__init__(setup)
        settings: Ppo = setup.config.settings
        model, self._settings, self._optimiser = setup.model, settings, setup.optimiser()
        tried_payer(model.game, settings.reward, settings.shaped)
        names = league.opponent_names(settings.curriculum)
        named = {name: make_agent(setup.opponents[name]) for name in names}
        self._league = League(named, model, settings.self_play.pool_size)
        self._snapshots = Every(settings.self_play.snapshot_every)
        self._win_fits = Every(_STEPS_PER_WIN_STEP * _WIN_GAMES * model.game.cells)
        env = OngoingGames(
            model.game,
            settings.envs,
            opponent=dict(zip(self._league.agents, self._shares(0), strict=True)),
            planes=model.planes,
            reward=settings.reward,
            shaped=settings.shaped,
        )
        self._matches = env._matches
        self._ppo = MaskablePPO(
            ModelPolicy,
            env,
            n_steps=settings.rollout_steps // settings.envs,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gamma=settings.gamma,
            gae_lambda=settings.gae_lambda,
            clip_range=settings.clip_range,
            vf_coef=settings.value_weight,
            policy_kwargs={"model": model, "optimiser": self._optimiser},
            device=model.device,
        )
        self._ppo.set_logger(Logger(None, []))
        # Each run has its own stretch of game seeds, far from those that people evaluate on.
        self._matches.seed(int(np.random.default_rng(setup.config.seed).integers(2**62)))
        self._matches.reset(self._matches.everyone)

    def iterate(self, steps: int, seed: int) -> tuple[int, dict[str, float]]:
        settings, model, ppo = self._settings, self.setup.model, self._ppo
        tally, taken = np.zeros((len(self._league.agents), 3)), settings.rollout_steps

        def count_results(step: dict[str, Any], _: object) -> bool:
            for info in itertools.compress(step["infos"], step["dones"]):
                tally[info["opponent"], _RESULTS[info["outcome"]]] += 1
                self._league.record(info["opponent"], loss=(1 - info["outcome"]) / 2)
            return True

        self._matches.set_weights(self._shares(steps))
        ppo.lr_schedule = lambda _: values.value_at(self.setup.config.learning_rate, steps)
        ppo.ent_coef = values.value_at(settings.entropy_weight, steps)
        with model.on_policy():
            ppo.learn(taken, count_results, log_interval=2**62)
        spread = np.linspace(0, taken - 1, min(settings.batch_size, taken), dtype=int)
        model.update_statistics(ppo.rollout_buffer.observations[spread])

        metrics = {name: float(ppo.logger.name_to_value[f"train/{name}"]) for name in _LOGGED}
        metrics |= self._league.win_rates(tally)
        if self._win_fits.is_due(steps, taken):
            with model.on_policy():
                metrics["win_loss"] = fit_win_head(model, self._optimiser, seed)
        if settings.self_play.pool_size and self._snapshots.is_due(steps, taken):
            self._league.take_snapshot()
        return taken, metrics

    def _shares(self, step: int) -> list[float]:
        """The pool has its share of the games, and the curriculum divides the rest."""
        weights = league.stage_at(self._settings.curriculum, step).opponents
        share, total = values.value_at(self._settings.self_play.share, step), sum(weights.values())
        named = {name: (1 - share) * weight / total for name, weight in weights.items()}
        return self._league.shares(named, past=share)

    def state(self) -> Tensors:
        games = {name: torch.from_numpy(a) for name, a in self._matches.state_dict().items()}
        return (
            prefixed("optimiser", self._optimiser.tensors())
            | prefixed("opponents", self._league.state())
            | prefixed("games", games)
        )

    def restore(self, state: Tensors) -> None:
        self._optimiser.restore(under("optimiser", state))
        self._league.restore(under("opponents", state))
        for name, array in self._matches.state_dict().items():
            array[:] = state[f"games/{name}"].numpy()
        self._matches.game.checked_rows(self._matches.rows)

    @classmethod
    def fixed(cls, config: Config) -> dict[str, Any]:
        ppo: Ppo = config.settings
        return {
            "ppo.envs": ppo.envs,
            "ppo.reward": ppo.reward,
            "ppo.shaped": ppo.shaped,
            "the opponents in ppo.curriculum": league.opponent_names(ppo.curriculum),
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


class _Seen(NamedTuple):
    inputs: Tensor  # the planes, or the summary where the network gives one
    masks: Tensor
    log_policy: Tensor
    critic: Tensor


@torch.no_grad()
def _play(model: Model, seed: int) -> tuple[_Seen, Tensor]:
    """Each position, and the win probabilities that its game ended with, by seat."""
    players = model.game.players
    batch = Batch(model.game, _WIN_GAMES, planes=model.planes, threads=1)
    step, is_live = batch.reset(seed), torch.ones(_WIN_GAMES, dtype=torch.bool)
    results, seen, games, movers = torch.zeros(_WIN_GAMES, players), [], [], []
    while is_live.any():
        planes, masks = (torch.from_numpy(part).to(model.device) for part in step[:2])
        outputs = model(planes)
        log_policy = masked_log_softmax(outputs.logits, masks)
        inputs = planes if outputs.summary is None else outputs.summary
        seen.append([part[is_live] for part in (inputs, masks, log_policy, outputs.values[:, 0])])
        games.append(is_live.nonzero()[:, 0])
        movers.append(torch.from_numpy(step.player)[is_live])
        step = batch.step(sample_actions(log_policy).cpu().numpy())
        has_ended = is_live & torch.from_numpy(step.terminated | step.truncated)
        results[has_ended] = torch.from_numpy(win_probabilities_of(step.rewards))[has_ended]
        is_live &= ~has_ended
    by_seat = (torch.cat(movers)[:, None] + torch.arange(players)) % players
    targets = results[torch.cat(games)].gather(1, by_seat).to(model.device)
    return _Seen(*map(torch.cat, zip(*seen, strict=True))), targets


def _whole_network(model: Model, seen: _Seen) -> tuple[Tensor, Tensor]:
    """The win logits, and how far the policy and the critic have drifted."""
    outputs = model(seen.inputs)
    log_policy, critic = masked_log_softmax(outputs.logits, seen.masks), outputs.values[:, 0]
    drift = functional.kl_div(log_policy, seen.log_policy, reduction="batchmean", log_target=True)
    wins = outputs.win_logits
    if wins is None:  # the other seats' values are free, and a softmax needs no more
        wins = torch.cat([critic.detach()[:, None], outputs.values[:, 1:]], dim=1)
    return wins, drift + functional.mse_loss(critic, seen.critic)


def fit_win_head(model: Model, optimiser: Optimiser, seed: int) -> float:
    """Fit the win logits to games of the network against itself, and return the mean loss.

    PPO's critic predicts only rewards, in the learner's own seat. A network with a `win_head` has
    that fitted alone. Any other is fitted whole, while its policy and its critic are held to what
    they were, as in the auxiliary phase of Phasic Policy Gradient (Cobbe et al., 2021).
    """
    seen, targets = _play(model, seed)
    has_summary, losses = seen.inputs.is_floating_point(), []
    for chosen in torch.randperm(len(targets)).chunk(_WIN_UPDATES):
        if has_summary:
            wins = model.network.get_submodule("win_head")(seen.inputs[chosen])
            drift = wins.new_zeros(())
        else:
            chosen = chosen[:_LARGEST_WIN_BATCH]
            wins, drift = _whole_network(model, _Seen(*(part[chosen] for part in seen)))
        loss = functional.cross_entropy(wins, targets[chosen])
        optimiser.zero_grad()
        (loss + drift).backward()
        optimiser.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)
