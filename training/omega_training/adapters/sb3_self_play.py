"""The best network under stock MaskablePPO, and self-play. `adapters.sb3` offers these names."""

import collections
import functools
import itertools
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecMonitor

from omega_env._utils.errors import InputError, whole_number
from omega_env.agents.protocol import BatchAgent
from omega_env.core.game import Game
from omega_env.envs.matches import Opponent
from omega_env.games import DEFAULT_GAME, make_game
from omega_env.ladder import rate
from omega_env.ladder.rungs import ladder_for
from omega_env.networks.stored import Blueprint
from omega_training.adapters.sb3_zip import PolicyAgent, copy_policy, scaling_of
from omega_training.algorithms.ppo.learner import Ppo, fit_win_head
from omega_training.algorithms.ppo.maskable import Policy
from omega_training.config.values import value_at
from omega_training.models.model import Model, Outputs
from omega_training.network import Init, PlanesNetwork, TorchOptimiser, best_config, make_network
from omega_training.sb3_env import NativeVecEnv

_STEPS_PER_CELL = 768  # between fits of the win logits, which then take under a tenth of the time


class GraphPolicy(Policy):
    """A policy for `MaskablePPO` or `PPO`, with the `network` of `make_network` and its optimiser.

    Give it `policy_kwargs={"game": game}` and an env with the network's `planes`. `make_model`
    gives it a `network`, and saves the game's `options` and the network's `blueprint` as plain
    values, so that a saved model outlives a change to the defaults.
    """

    __module__ = "omega_training.adapters.sb3"  # which every saved model names

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Any = None,
        game: str | Game = DEFAULT_GAME,
        options: dict[str, Any] | None = None,
        blueprint: Sequence[Any] | None = None,
        network: PlanesNetwork | None = None,
        use_sde: bool = False,  # which `PPO` passes; it is for continuous actions
    ) -> None:
        super().__init__(observation_space, action_space, lr_schedule)
        game = network.game if network else make_game(game, **options or {})
        if blueprint:
            network = PlanesNetwork(Model.build(game, Blueprint(*blueprint)))
        self.network = network or make_network(game)
        wanted = self.network.observation_shape, spaces.Discrete(game.actions)
        if (observation_space.shape, action_space) != wanted:
            raise InputError(
                f"GraphPolicy needs an env of {game!r} with planes={self.network.planes!r}; "
                'for another game, pass policy_kwargs={"game": game}'
            )
        self.eval()  # for good: PPO's ratio must compare the very policy that played
        self._steps_since_win_fit = 0

    @functools.cached_property
    def optimizer(self) -> TorchOptimiser:  # type: ignore[override]
        """Made on first use, when SB3 has moved the weights to their device."""
        return self.network.make_optimiser(lr=0)  # SB3 sets it before each update

    def outputs(self, observations: Any) -> Outputs:
        outputs: Outputs = self.network(observations)
        self._steps_since_win_fit += len(observations) * outputs.logits.requires_grad
        return outputs

    def set_training_mode(self, mode: bool) -> None:
        """PPO has no loss on who wins, which a search needs, so some updates begin with a fit."""
        if mode and self._steps_since_win_fit >= _STEPS_PER_CELL * self.network.game.cells:
            seed = int(torch.randint(2**62, ()))
            fit_win_head(self.network.as_model(), self.optimizer.inner, seed)
            self._steps_since_win_fit = 0

    def make_agent(self) -> BatchAgent:
        """An agent with a copy of the present weights."""
        return self.network.agent()

    def _get_constructor_parameters(self) -> dict[str, Any]:
        its_spaces = {key: getattr(self, key) for key in ("observation_space", "action_space")}
        return its_spaces | _policy_kwargs(self.network)


def _policy_kwargs(network: PlanesNetwork) -> dict[str, Any]:
    game, blueprint = network.game, list(network.blueprint)
    return {"game": game.versioned_name, "options": game.options, "blueprint": blueprint}


def make_model(
    game: str | Game = DEFAULT_GAME,
    *,
    opponent: Opponent | None = None,
    init: Init = None,
    env: Any = None,
    **keywords: Any,
) -> MaskablePPO:
    """A stock `MaskablePPO` with `GraphPolicy`, and the settings of the algorithm `ppo`.

    Its learning rate rises and falls over each call of `learn`.

    Args:
        opponent: An agent, or a dict of them with weights. The default is `heuristic`, until
            `SelfPlay` replaces it.
        init: Weights to start from, as for `make_network`.
        env: In place of a `NativeVecEnv`. It needs the network's `planes`, and the settings suit
            `reward="margin", shaped=True`.
        keywords: For `MaskablePPO`, over those settings.
    """
    game = make_game(game)
    if keywords.get("seed") is not None:
        torch.manual_seed(keywords["seed"])  # SB3 does so too, but after the network is made
    config, network = best_config(game, init, algorithm="ppo"), make_network(game, init=init)
    ppo: Ppo = config.settings
    if env is None:
        options: dict[str, Any] = {"reward": ppo.reward, "shaped": ppo.shaped}
        options["opponent"] = "heuristic" if opponent is None else opponent
        env = VecMonitor(NativeVecEnv(game, ppo.envs, planes=network.planes, **options))
    elif opponent is not None:
        raise InputError("an env has its own opponent, so give the opponent to the env")
    steps, rates = zip(*sorted(config.learning_rate.items(), reverse=True), strict=True)
    shares_left = [1 - step / config.steps for step in steps]
    settings: dict[str, Any] = {
        "learning_rate": functools.partial(np.interp, xp=shares_left, fp=rates),
        "n_steps": max(1, ppo.rollout_steps // getattr(env, "num_envs", 1)),
        "batch_size": ppo.batch_size,
        "n_epochs": ppo.epochs,
        "gamma": ppo.gamma,
        "gae_lambda": ppo.gae_lambda,
        "clip_range": ppo.clip_range,
        "ent_coef": value_at(ppo.entropy_weight, 0),  # SB3 takes no schedule
        "vf_coef": ppo.value_weight,
        "device": "cpu",  # where the network is compiled
    }
    policy_kwargs = {"network": network} | (keywords.pop("policy_kwargs", None) or {})
    model = MaskablePPO(GraphPolicy, env, policy_kwargs=policy_kwargs, **settings | keywords)
    model.policy_kwargs = _policy_kwargs(cast(GraphPolicy, model.policy).network)
    return model


def as_agent(model: BaseAlgorithm) -> BatchAgent:
    """A frozen copy of an SB3 model, which pickles. It takes its best legal action."""
    if not isinstance(model, BaseAlgorithm):
        raise InputError(f"as_agent takes an SB3 model, not a {type(model).__name__}")
    if isinstance(model.policy, GraphPolicy):
        agent = model.policy.make_agent()
    else:
        policy = copy_policy(vars(model), model.policy.state_dict(), "this model")
        normalised = model.get_vec_normalize_env()
        agent = PolicyAgent(policy, scaling_of(normalised) if normalised else None, "this model")
    agent._label = type(model).__name__
    return agent


class SelfPlay(BaseCallback):
    """A callback that makes a model of any policy play frozen copies of itself.

    Each new game draws a copy, and keeps it to the end. A copy samples its moves, unless of a DQN.

    Args:
        pool: How many of the latest copies are kept.
        snapshot_every: Steps between copies, which are made as a rollout starts.
        rate_every: Steps between ratings on the game's ladder, logged as `eval/rating`.
    """

    def __init__(
        self, pool: int = 2, snapshot_every: int = 8192, rate_every: int | None = None
    ) -> None:
        super().__init__()
        size = whole_number("pool", pool, 1, 64)
        self.pool: collections.deque[BatchAgent] = collections.deque(maxlen=size)
        self._snapshot_every = whole_number("snapshot_every", snapshot_every, 1)
        self._rate_every = 0 if rate_every is None else whole_number("rate_every", rate_every, 1)

    def _on_training_start(self) -> None:
        [game] = self.training_env.get_attr("game", 0)
        self._ladder = ladder_for(game) if self._rate_every else None
        if not self.num_timesteps:
            self.pool.clear()
        self._next_snapshot = self.num_timesteps
        self._next_rating = self.num_timesteps + self._rate_every

    def _on_rollout_start(self) -> None:
        if self.num_timesteps >= self._next_snapshot:
            self._next_snapshot = self.num_timesteps + self._snapshot_every
            # Action values lie so close together that sampling by them would play at random.
            temperature = 0 if isinstance(self.model, OffPolicyAlgorithm) else 1
            self.pool.append(as_agent(self.model).with_temperature(temperature))
            mix = dict.fromkeys(self.pool, 1)
            self.training_env.env_method("set_opponent", mix, new_games_only=True)

    def _on_step(self) -> bool:
        for info in itertools.compress(self.locals["infos"], self.locals["dones"]):
            info.setdefault("is_success", info["outcome"] == 1)  # which a single env leaves out
        return True

    def _on_rollout_end(self) -> None:
        if self._ladder and self.num_timesteps >= self._next_rating:
            self._next_rating = self.num_timesteps + self._rate_every
            rated = rate(as_agent(self.model), ladder=self._ladder)
            self.logger.record("eval/rating", rated.rating)
