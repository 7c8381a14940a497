"""Train RLlib's PPO by self-play, with one network in every seat, on a Ray of its own."""

import copy
from collections.abc import Callable
from typing import Any

import ray
from common import SHAPED, parse_flags, train_and_rate
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.ppo.torch.ppo_torch_learner import PPOTorchLearner
from ray.rllib.core.rl_module import RLModuleSpec
from torch import nn

from omega_env.workers.cluster import on_loopback_only
from omega_training.adapters.rllib import MaskedModule, SelfPlayEnv
from omega_training.network import PlanesNetwork

ENVS = 16
STEPS_PER_UPDATE = 1024
MINIBATCH = 256
EPOCHS = 2
LEARNING_RATE = 1e-2  # it falls to 0


class Module(MaskedModule):
    def make_networks(self, shape: tuple[int, ...], actions: int) -> tuple[nn.Module, nn.Module]:
        network = copy.deepcopy(self.model_config["network"])
        return network, network


class Learner(PPOTorchLearner):
    def configure_optimizers_for_module(self, module_id: str, config: Any = None) -> None:
        network = self.module[module_id].actor
        optimiser, parameters = network.make_optimiser(LEARNING_RATE), list(network.parameters())
        self.register_optimizer(module_id=module_id, optimizer=optimiser, params=parameters)

    def set_learning_rate(self, rate: float) -> None:
        for group in self.get_optimizer("shared").param_groups:
            group["lr"] = rate


def train(
    network: PlanesNetwork, seed: int, progress: Callable[[int], float], runners: int = 0
) -> None:
    options = {"game": network.game, "planes": network.planes, **SHAPED}
    config = (
        PPOConfig()
        .environment(SelfPlayEnv, env_config=options)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(Module, model_config={"network": network}))
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=ENVS)
        .learners(learner_class=Learner)
        .training(
            train_batch_size_per_learner=STEPS_PER_UPDATE,
            minibatch_size=MINIBATCH,
            num_epochs=EPOCHS,
            gamma=1.0,
            lambda_=0.5,
            entropy_coeff=0.2,
            vf_loss_coeff=3.0,
            grad_clip=1.0,
            use_kl_loss=False,
        )
        .debugging(seed=seed)
    )
    with on_loopback_only():
        ray.init("local", num_cpus=1 + runners, include_dashboard=False)
    try:
        algorithm = config.build_algo()
        while (done := progress(algorithm.iteration * STEPS_PER_UPDATE)) < 1:
            rate = LEARNING_RATE * (1 - done)
            algorithm.learner_group.foreach_learner(Learner.set_learning_rate, rate=rate)
            algorithm.train()
            network.load_state_dict(algorithm.get_module("shared").actor.state_dict())
        algorithm.stop()
    finally:
        ray.shutdown()


if __name__ == "__main__":
    flags = parse_flags(__doc__, steps=30_000, runners=0)
    train_and_rate(train, flags, runners=flags.runners)
