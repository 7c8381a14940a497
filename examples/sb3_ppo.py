"""Train sb3-contrib's MaskablePPO against `random` on the native vector env."""

from typing import Any

import torch
from common import EASY, Actor, Critic, parse_flags, play_random, report
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule

from omega_env import Game
from omega_training.adapters.sb3 import NativeVecEnv


class CellPolicy(MaskableActorCriticPolicy):
    """`"MlpPolicy"` works too, but has to learn each cell apart from the others."""

    def __init__(
        self, planes: spaces.Box, actions: spaces.Space[Any], rate: Schedule, game: Game
    ) -> None:
        super().__init__(planes, actions, rate, net_arch=[])
        self.action_net = Actor(game, planes.shape)
        self.value_net = Critic(game, planes.shape)  # type: ignore[assignment]
        self.optimizer = torch.optim.Adam(self.parameters(), rate(1))


def make_model(game: Game, opponent: str, seed: int) -> MaskablePPO:
    return MaskablePPO(
        CellPolicy,
        NativeVecEnv(game, 32, opponent=opponent, **EASY),
        policy_kwargs={"game": game},
        n_steps=32,
        batch_size=256,
        n_epochs=4,
        learning_rate=1e-2,
        gamma=0.9,
        gae_lambda=0.3,
        seed=seed,
        device="cpu",
    )


def main() -> None:
    flags = parse_flags(__doc__, steps=20_480)
    model = make_model(flags.game, "random", flags.seed)
    actor = model.policy.action_net
    report("Untrained", play_random(actor, flags.game, flags.games))
    model.learn(flags.steps)
    report("Trained", play_random(actor, flags.game, flags.games))


if __name__ == "__main__":
    main()
