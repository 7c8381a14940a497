"""Train TorchRL's PPO by self-play, with one network in every seat of a batch of games."""

from collections.abc import Callable

import torch
from common import SHAPED, parse_flags, train_and_rate
from tensordict.nn import TensorDictModule
from torch import Tensor, nn
from torchrl.collectors import Collector
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value.functional import generalized_advantage_estimate

from omega_training.adapters.torchrl import BatchEnv
from omega_training.network import PlanesNetwork

GAMES = 64
STEPS_PER_UPDATE = 4096
MINIBATCH = 512
LEARNING_RATE = 2e-2  # it falls to 0
ENTROPY_WEIGHT = 0.25
GAE_LAMBDA = 0.7


class ByPlayer(nn.Module):
    """Logits, and values by player. The network's own count from the mover's seat."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, planes: Tensor, movers: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.network(planes)[:2]
        seats = (torch.arange(values.shape[-1]) - movers[..., None]) % values.shape[-1]
        return logits, values.gather(-1, seats)


def train(network: PlanesNetwork, seed: int, progress: Callable[[int], float]) -> None:
    env = BatchEnv(network.game, GAMES, seed=seed, planes=network.planes, **SHAPED)
    shared = TensorDictModule(ByPlayer(network), ["observation", "player"], ["logits", "values"])
    actor = ProbabilisticActor(
        shared,
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    # The actor has just written the values, so the loss need not run the network again.
    critic = TensorDictModule(nn.Identity(), ["values"], ["state_value"])
    ppo = ClipPPOLoss(
        actor,
        critic,
        entropy_coeff=ENTROPY_WEIGHT,
        critic_coeff=3.0,
        loss_critic_type="l2",
        normalize_advantage=True,
        functional=False,
    )
    optimiser = network.make_optimiser(LEARNING_RATE)

    collector = Collector(
        env, actor, frames_per_batch=STEPS_PER_UPDATE, auto_register_policy_transforms=False
    )
    for number, rollout in enumerate(collector):
        if (done := progress(number * STEPS_PER_UPDATE)) >= 1:
            break
        for group in optimiser.param_groups:
            group["lr"] = LEARNING_RATE * (1 - done)
        # Every player has advantages, since one is also paid on others' steps. The mover's count.
        after = rollout["next"]
        with torch.no_grad():
            advantages, rollout["value_target"] = generalized_advantage_estimate(
                gamma=1.0,
                lmbda=GAE_LAMBDA,
                state_value=rollout["values"],
                next_state_value=shared(after)["values"],
                reward=after["players", "reward"].squeeze(-1),
                done=after["done"].expand_as(rollout["values"]),
                terminated=after["terminated"].expand_as(rollout["values"]),
            )
        rollout["advantage"] = advantages.gather(-1, rollout["player"][..., None])
        steps = rollout.exclude("next").flatten()
        for rows in torch.randperm(len(steps)).split(MINIBATCH):
            losses = ppo(steps[rows])
            optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()


if __name__ == "__main__":
    train_and_rate(train, parse_flags(__doc__, steps=200_000))
