"""Train Tianshou's PPO by self-play, against frozen copies of its network."""

from collections.abc import Callable

import numpy as np
from common import SHAPED, parse_flags, train_and_rate
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import TorchOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.utils.torch_utils import policy_within_training_step

from omega_training.adapters.tianshou import MaskedActor, MaskedCritic, MaskedVectorEnv
from omega_training.network import PlanesNetwork

ENVS = 64
STEPS_PER_UPDATE = 2048
MINIBATCH = 256
LEARNING_RATE = 1e-2  # it falls to 0


def train(network: PlanesNetwork, seed: int, progress: Callable[[int], float]) -> None:
    np.random.seed(seed)  # Tianshou shuffles with NumPy's global generator
    envs = MaskedVectorEnv(network.game, ENVS, planes=network.planes, **SHAPED)
    envs.seed(seed)
    optimiser = network.make_optimiser(LEARNING_RATE)
    ppo = PPO(
        policy=DiscreteActorPolicy(actor=MaskedActor(network), action_space=envs.action_space[0]),
        critic=MaskedCritic(network),
        optim=TorchOptimizerFactory(lambda parameters: optimiser),
        gamma=1.0,
        gae_lambda=0.5,
        ent_coef=0.2,
        vf_coef=3.0,
        max_grad_norm=1.0,
    )
    collector = Collector(ppo, envs, VectorReplayBuffer(STEPS_PER_UPDATE, ENVS))
    collector.reset()
    while (done := progress(collector.collect_step)) < 1:
        for group in optimiser.param_groups:
            group["lr"] = LEARNING_RATE * (1 - done)
        envs.set_opponent(network.agent().with_temperature(1), new_games_only=True)
        with policy_within_training_step(ppo.policy):
            collector.collect(n_step=STEPS_PER_UPDATE)
            ppo.update(collector.buffer, MINIBATCH, repeat=1)
        collector.reset_buffer(keep_statistics=True)


if __name__ == "__main__":
    train_and_rate(train, parse_flags(__doc__, steps=50_000))
