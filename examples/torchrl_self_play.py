"""Train TorchRL's PPO by self-play, with one network for every seat."""

import torch
from common import EASY, Actor, Critic, parse_flags, play_random, report
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule
from torchrl.envs import ExplorationType, set_exploration_type
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

from omega_training.adapters.torchrl import make_env, own_steps

PLANES = ("observation", "observation")
STEPS_PER_UPDATE = 1024
EPOCHS = 4
MINIBATCH = 256


def main() -> None:
    flags = parse_flags(__doc__, steps=20_480)
    torch.manual_seed(flags.seed)
    env = make_env(flags.game, seed=flags.seed, **EASY)
    shape = tuple(env.observation_spec["players", *PLANES].shape[1:])

    network = Actor(flags.game, shape)
    actor = ProbabilisticActor(
        TensorDictModule(network, in_keys=[PLANES], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Critic(flags.game, shape), in_keys=[PLANES])
    add_advantages = GAE(gamma=0.9, lmbda=0.3, value_network=critic, deactivate_vmap=True)
    ppo = ClipPPOLoss(actor, critic, normalize_advantage=True)
    optimizer = torch.optim.Adam(ppo.parameters(), lr=1e-2)

    # Without the annotation, TorchRL would pass it only the observations.
    def act(step: TensorDictBase) -> TensorDictBase:
        actor(step["players"])  # for every seat; the env takes only the mover's action
        return step

    report("Untrained", play_random(network, flags.game, flags.games))
    for _ in range(0, flags.steps, STEPS_PER_UPDATE):
        with torch.no_grad(), set_exploration_type(ExplorationType.RANDOM):
            rollout = env.rollout(STEPS_PER_UPDATE, act, break_when_any_done=False)
            steps = add_advantages(own_steps(rollout))
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(steps)).split(MINIBATCH):
                losses = ppo(steps[rows])
                loss = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
    report("Trained", play_random(network, flags.game, flags.games))


if __name__ == "__main__":
    main()
