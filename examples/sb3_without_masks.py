"""Train SB3's stock PPO or DQN, which know no masks, by self-play with the best network."""

from typing import Any, cast

import gymnasium
import numpy as np
from common import MATCH_SEED, SHAPED, env_id, parse_flags, report, report_rating
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from omega_env import Game
from omega_training import make_network
from omega_training.adapters.sb3 import GraphPolicy, NativeVecEnv, SelfPlay, as_agent

ENVS = 64
PENALTY = 0.1  # for an illegal action
PPO_SETTINGS: dict[str, Any] = {
    "n_steps": 32,
    "batch_size": 256,
    "n_epochs": 1,
    "learning_rate": LinearSchedule(1e-2, 0, end_fraction=1),
    "gamma": 1.0,
    "gae_lambda": 0.5,
    "ent_coef": 0.1,
    "vf_coef": 3.0,
}
DQN_SETTINGS: dict[str, Any] = {
    "buffer_size": 20_000,
    "batch_size": 256,
    "train_freq": 2,  # steps of all the envs
    "target_update_interval": 1000,
    "learning_rate": LinearSchedule(1e-2, 0, end_fraction=1),
    "gamma": 1.0,
    "n_steps": 2,  # a whole turn
    "exploration_fraction": 0.2,
    "exploration_final_eps": 0.02,
}


class ActionValues(BaseFeaturesExtractor):
    """A duelling network: the position's value, and each action's logit as its advantage."""

    def __init__(self, observation_space: gymnasium.Space[Any], game: Game) -> None:
        super().__init__(observation_space, game.actions)
        self.network = make_network(game)

    def forward(self, planes: Tensor) -> Tensor:
        logits, values = self.network(planes)[:2]
        action_values: Tensor = values[:, :1] + logits / 10
        return action_values


class DuellingPolicy(DQNPolicy):
    def make_q_net(self) -> QNetwork:
        q_net = super().make_q_net()
        q_net.q_net = nn.Sequential()  # the features are already the action values
        return q_net


def make_model(algorithm: str, game: Game, seed: int) -> PPO | DQN:
    options = {"planes": make_network(game).planes, "illegal": "random", **SHAPED}
    envs = NativeVecEnv(game, ENVS, illegal_penalty=PENALTY, **options)
    shared: dict[str, Any] = {"env": envs, "seed": seed, "device": "cpu"}
    if algorithm == "ppo":
        masked_policy: Any = GraphPolicy  # which also works with no masks
        return PPO(masked_policy, policy_kwargs={"game": game}, **shared, **PPO_SETTINGS)
    policy = {"features_extractor_class": ActionValues, "features_extractor_kwargs": {"game": game}}
    model = DQN(DuellingPolicy, policy_kwargs=policy, **shared, **DQN_SETTINGS)
    extractor = cast(ActionValues, model.q_net.features_extractor)
    model.policy.optimizer = extractor.network.make_optimiser(lr=0)
    return model


def play_random(who: str, model: PPO | DQN, game: Game, games: int) -> None:
    """Each env's first game, with the model's best action, or a random one if that is illegal."""
    options: dict[str, Any] = {"planes": make_network(game).planes, "illegal": "random"}
    envs = gymnasium.make_vec(env_id(game), games, **options, **game.options)
    planes, _ = envs.reset(seed=MATCH_SEED)
    playing, outcomes, illegal = np.ones(games, bool), [], []
    while playing.any():
        actions, _ = model.predict(planes, deterministic=True)
        planes, _, terminated, truncated, infos = envs.step(actions)
        illegal += infos["illegal"][playing].tolist()
        ended = playing & (terminated | truncated)
        outcomes += [infos["outcome"][index] for index in np.flatnonzero(ended)]
        playing &= ~ended
    report(who, outcomes)
    print(f"{np.mean(illegal):.1%} of its actions were illegal")


def main() -> None:
    flags = parse_flags(__doc__, ["ppo", "dqn"], steps=100_000)
    model = make_model(flags.algorithm, flags.game, flags.seed)
    play_random("Untrained", model, flags.game, flags.games)
    model.learn(flags.steps, SelfPlay())
    play_random("Trained", model, flags.game, flags.games)
    report_rating(as_agent(model), flags.game)  # which takes its best legal action


if __name__ == "__main__":
    main()
