"""Any model under sb3-contrib's MaskablePPO, one rollout and update at a time.

PPO's critic predicts rewards, and only in the learner's own seat against its training
opponents. So the win logits are fitted on the side, to whole games of the network against
itself. A network with a head for them has that head fitted alone. Any other is fitted whole,
while its policy and its critic are held to what they were, as in the auxiliary phase of
Phasic Policy Gradient (Cobbe et al., 2021).
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import ConstantSchedule
from torch import Tensor
from torch.nn import functional

from omega_env._utils.arrays import Array
from omega_env.agents import make_agent
from omega_env.batching.batch import Batch
from omega_env.batching.stepping import win_probabilities_of
from omega_env.core.flow import first_invalid
from omega_env.core.row import NOBODY
from omega_training.adapters.sb3 import NativeVecEnv
from omega_training.algorithms.league import DRAWN, LOST, WON, League
from omega_training.algorithms.learner import Every, Footprint, Learner, Need, Setup, try_reward
from omega_training.algorithms.ppo.settings import Ppo
from omega_training.config.schema import Config
from omega_training.config.values import stage_at, value_at
from omega_training.models.checkpoint import Tensors, prefixed, under
from omega_training.models.model import Model
from omega_training.models.networks import masked_log_softmax, sample_actions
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


GAMES = 64
_UPDATES = 16
_LARGEST_BATCH = 256  # for a whole network


class _Seen(NamedTuple):
    inputs: Tensor  # the planes, or the summary where the network gives one
    masks: Tensor
    log_policy: Tensor
    critic: Tensor


@torch.no_grad()
def _play(model: Model, seed: int) -> tuple[_Seen, Tensor]:
    """Each position, and the win probabilities that its game ended with, by seat."""
    players = model.game.players
    batch = Batch(model.game, GAMES, planes=model.planes, threads=1)
    step, is_live = batch.reset(seed), torch.ones(GAMES, dtype=torch.bool)
    results, seen, games, movers = torch.zeros(GAMES, players), [], [], []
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
    """Return the mean loss."""
    seen, targets = _play(model, seed)
    has_summary, losses = seen.inputs.is_floating_point(), []
    for chosen in torch.randperm(len(targets)).chunk(_UPDATES):
        if has_summary:
            wins = model.network.get_submodule("win_head")(seen.inputs[chosen])
            drift = wins.new_zeros(())
        else:
            chosen = chosen[:_LARGEST_BATCH]
            wins, drift = _whole_network(model, _Seen(*(part[chosen] for part in seen)))
        loss = functional.cross_entropy(wins, targets[chosen])
        optimiser.zero_grad()
        (loss + drift).backward()
        optimiser.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)


_STEPS_PER_WIN_HEAD_STEP = 4  # which keeps its games to a small part of the time
_POOL = "ppo.self_play.pool"
_RESULTS = {1: WON, 0: DRAWN, -1: LOST}  # by the env's `outcome`


class PpoLearner(Learner):
    remarks: ClassVar[Mapping[str, str]] = {_POOL: "which counts as 0 without a share of self-play"}

    def __init__(self, setup: Setup) -> None:
        # Stable-Baselines3 takes seconds to import, which other algorithms need not spend.

        super().__init__(setup)
        self._settings: Ppo = setup.config.settings
        try_reward(setup.model.game, reward=self._settings.reward, shaped=self._settings.shaped)
        self._optimiser = setup.optimiser()
        named = {name: make_agent(setup.opponents[name]) for name in self._settings.opponent_names}
        self._league = League(named, setup.model, self._settings.self_play.pool_size)
        self._snapshots = Every(self._settings.self_play.snapshot_every)
        self._win_head = Every(_STEPS_PER_WIN_HEAD_STEP * GAMES * setup.model.game.cells)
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
                figures["win_loss"] = fit_win_head(model, self._optimiser, seed)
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
