"""Train RLlib's PPO by self-play, with one module for every seat, on a Ray of its own."""

import ray
from common import EASY, Actor, Critic, parse_flags, play_random, report
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from torch import nn

from omega_env.workers.cluster import on_loopback_only
from omega_training.adapters.rllib import MaskedModule, SelfPlayEnv

STEPS_PER_UPDATE = 1024


class CellModule(MaskedModule):
    def make_networks(self, shape: tuple[int, ...], actions: int) -> tuple[nn.Module, nn.Module]:
        game = self.model_config["game"]
        return Actor(game, shape), Critic(game, shape)


def main() -> None:
    flags = parse_flags(__doc__, steps=20_480, runners=0)
    config = (
        PPOConfig()
        .environment(SelfPlayEnv, env_config={"game": flags.game, **EASY})
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(CellModule, model_config={"game": flags.game}))
        .env_runners(num_env_runners=flags.runners, num_envs_per_env_runner=8)
        .training(
            train_batch_size_per_learner=STEPS_PER_UPDATE,
            minibatch_size=256,
            num_epochs=4,
            lr=1e-2,
            gamma=0.9,
            lambda_=0.3,
            use_kl_loss=False,
        )
        .debugging(seed=flags.seed)
    )
    with on_loopback_only():
        ray.init("local", num_cpus=1 + flags.runners, include_dashboard=False)
    try:
        algorithm = config.build_algo()
        actor = algorithm.get_module("shared").actor
        report("Untrained", play_random(actor, flags.game, flags.games))
        for _ in range(0, flags.steps, STEPS_PER_UPDATE):
            algorithm.train()
        report("Trained", play_random(actor, flags.game, flags.games))
        algorithm.stop()
    finally:
        ray.shutdown()


if __name__ == "__main__":
    main()
