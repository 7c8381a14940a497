"""Self-play on RLlib's new API stack: an environment, and a module that respects masks."""

import math
from collections.abc import Mapping
from typing import Any

from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env import MultiAgentEnv
from torch import Tensor, nn

from omega_env.core.position import Position
from omega_env.envs.aec import BoardGameEnv
from omega_env.games import DEFAULT_GAME
from omega_training.models.model import masked_logits, outputs_of

__all__ = ["MaskedModule", "SelfPlayEnv"]

ByAgent = dict[str, Any]


class SelfPlayEnv(MultiAgentEnv):
    """Every seat is an agent. `config` holds `game` and the PettingZoo env's options."""

    def __init__(self, config: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self._env = BoardGameEnv(**{"game": DEFAULT_GAME, **(config or {})})
        self.possible_agents = self._env.possible_agents[:]
        self.agents = self.possible_agents[:]
        self.observation_spaces = self._env.observation_spaces
        self.action_spaces = self._env.action_spaces
        self.render_mode = self._env.render_mode

    @property
    def position(self) -> Position:
        return self._env.position

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._env.reset(seed, options)
        mover = self._env.agent_selection
        return {mover: self._env.observe(mover)}, {}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        """The next mover observes. At the end all do, so that each seat's last step is closed."""
        env = self._env
        env.step(actions[env.agent_selection])
        terminated, truncated = all(env.terminations.values()), all(env.truncations.values())
        is_over = terminated or truncated  # `env.position` would make every later step check it
        observers = env.agents if is_over else [env.agent_selection]
        return (
            {agent: env.observe(agent) for agent in observers},
            dict(env.rewards),  # RLlib adds a waiting agent's reward to its latest step
            {**env.terminations, "__all__": terminated},
            {**env.truncations, "__all__": truncated},
            {agent: {"score": env.infos[agent]["score"]} for agent in observers if is_over},
        )

    def render(self) -> Any:
        return self._env.render()


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """An actor and a critic for PPO that never choose an illegal action."""

    def setup(self) -> None:
        shape = self.observation_space["observation"].shape
        self.actor, self.critic = self.make_networks(shape, int(self.action_space.n))

    def make_networks(self, shape: tuple[int, ...], actions: int) -> tuple[nn.Module, nn.Module]:
        """From float observations of this shape to logits, and to a value. Override at will.

        One network of `make_network` may be both, and then runs once for the two.
        """
        return _perceptron(math.prod(shape), actions), _perceptron(math.prod(shape), 1)

    def _forward(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        seen = batch[Columns.OBS]
        logits = outputs_of(self.actor, seen["observation"]).logits
        return {Columns.ACTION_DIST_INPUTS: masked_logits(logits, seen["action_mask"])}

    def _forward_train(self, batch: dict[str, Any], **kwargs: Any) -> dict[str, Tensor]:
        if self.critic is not self.actor:
            return self._forward(batch)
        seen = batch[Columns.OBS]
        outputs = outputs_of(self.actor, seen["observation"])
        logits = masked_logits(outputs.logits, seen["action_mask"])
        return {Columns.ACTION_DIST_INPUTS: logits, Columns.EMBEDDINGS: outputs.values}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Tensor:
        values: Tensor | None = embeddings
        if values is None:
            values = outputs_of(self.critic, batch[Columns.OBS]["observation"]).values
        return values.flatten()


def _perceptron(inputs: int, outputs: int, width: int = 256) -> nn.Module:
    return nn.Sequential(
        nn.Flatten(),
        nn.Linear(inputs, width),
        nn.ReLU(),
        nn.Linear(width, width),
        nn.ReLU(),
        nn.Linear(width, outputs),
    )
