"""Train Tianshou's PPO against `random`, from a random seat in each game."""

import gymnasium
import numpy as np
import torch
from common import EASY, Actor, Critic, env_id, parse_flags, play_random, report
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams

from omega_training.adapters.tianshou import MaskedActor, MaskedCritic, MaskedEnv

ENVS = 32
STEPS_PER_UPDATE = 1024


def main() -> None:
    flags = parse_flags(__doc__, steps=20_480)
    game = flags.game
    torch.manual_seed(flags.seed)
    np.random.seed(flags.seed)  # Tianshou shuffles with NumPy's global generator

    def make_env() -> MaskedEnv:
        return MaskedEnv(gymnasium.make(env_id(game), opponent="random", **game.options, **EASY))

    envs = DummyVectorEnv([make_env] * ENVS)
    envs.seed(flags.seed)
    shape = envs.reset()[0][0]["obs"].shape
    actor = Actor(game, shape)
    algorithm = PPO(
        policy=DiscreteActorPolicy(actor=MaskedActor(actor), action_space=envs.action_space[0]),
        critic=MaskedCritic(Critic(game, shape)),
        optim=AdamOptimizerFactory(lr=1e-2),
        gamma=0.9,
        gae_lambda=0.3,
    )
    training = OnPolicyTrainerParams(
        training_collector=Collector(algorithm, envs, VectorReplayBuffer(STEPS_PER_UPDATE, ENVS)),
        max_epochs=1,
        epoch_num_steps=flags.steps,
        collection_step_num_env_steps=STEPS_PER_UPDATE,
        batch_size=256,
        update_step_num_repetitions=4,
        show_progress=False,
        verbose=False,
    )
    report("Untrained", play_random(actor, game, flags.games))
    algorithm.run_training(training)
    report("Trained", play_random(actor, game, flags.games))


if __name__ == "__main__":
    main()
