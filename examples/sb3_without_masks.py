"""Train SB3's stock PPO or DQN, which know no masks, against `random`."""

from typing import Any

import gymnasium
import numpy as np
from common import EASY, MATCH_SEED, env_id, parse_flags, report
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.utils import LinearSchedule

from omega_env import Game
from omega_training.adapters.sb3 import NativeVecEnv, PlanesExtractor

PENALTIES = {"ppo": 0.3, "dqn": 0.5}  # for an illegal action
SETTINGS: dict[str, dict[str, Any]] = {
    "ppo": {
        "policy": "MlpPolicy",
        "n_steps": 16,
        "batch_size": 512,
        "n_epochs": 4,
        "learning_rate": 2e-3,
        "gamma": 0.9,
        "gae_lambda": 0.5,
    },
    "dqn": {
        "policy": "CnnPolicy",
        # The features go straight to the outputs, so that each cell's value can read its own.
        "policy_kwargs": {
            "features_extractor_class": PlanesExtractor,
            "features_extractor_kwargs": {"channels": 4, "layers": 0},
            "net_arch": [],
        },
        "buffer_size": 200_000,
        "batch_size": 128,
        "train_freq": 1,
        "gradient_steps": 5,  # for each step of all the envs
        "target_update_interval": 2000,
        "learning_rate": LinearSchedule(3e-3, 0, end_fraction=1),
        "gamma": 0.6,
        "n_steps": 2,  # a whole turn
        "exploration_fraction": 0.3,
        "exploration_final_eps": 0.2,
    },
}


def play_random(
    who: str, model: PPO | DQN, game: Game, games: int, options: dict[str, Any]
) -> None:
    """Each env's first game, with the model's best action, or a random one if that is illegal."""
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
    flags = parse_flags(__doc__, list(SETTINGS), steps=204_800)
    settings = SETTINGS[flags.algorithm]
    options = {**EASY, "illegal": "random", "flat": settings["policy"] == "MlpPolicy"}
    envs = NativeVecEnv(flags.game, 128, illegal_penalty=PENALTIES[flags.algorithm], **options)
    algorithm = PPO if flags.algorithm == "ppo" else DQN
    model = algorithm(env=envs, seed=flags.seed, device="cpu", **settings)
    play_random("Untrained", model, flags.game, flags.games, options)
    model.learn(flags.steps)
    play_random("Trained", model, flags.game, flags.games, options)


if __name__ == "__main__":
    main()
