import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

from omega_training.adapters.sb3 import NativeVecEnv
from tests.pipelines.results import assert_learnt, flags_for


def test_results_reach_the_rollout_buffer_from_every_seat(game):
    for seat in range(game.players):
        envs = VecMonitor(NativeVecEnv(game, 8, seat=seat, illegal="raise"))
        model = MaskablePPO("MlpPolicy", envs, n_steps=64, batch_size=512, n_epochs=1, seed=0)
        model.learn(512)
        rewards = model.rollout_buffer.rewards
        results = [episode["r"] for episode in model.ep_info_buffer if episode["r"]]
        assert set(results) == {1, -1 / (game.players - 1)}
        assert rewards[rewards != 0].tolist() == results
        ended = model.rollout_buffer.episode_starts[1:] == 1
        assert not rewards[:-1][~ended].any()


def test_evaluation_uses_the_masks(game):
    envs = VecMonitor(NativeVecEnv(game, 4, illegal="raise"))
    model = MaskablePPO("MlpPolicy", envs, seed=0)
    rewards, lengths = evaluate_policy(model, envs, 8, return_episode_rewards=True)
    assert len(rewards) == 8
    assert np.min(lengths) >= game.players


def test_the_example_learns(run_example):
    assert_learnt(run_example("sb3_ppo.py", "--steps 50000"))


def test_the_example_plays_every_game(run_example, game):
    results = run_example("sb3_ppo.py", f"{flags_for(game)} --steps 1 --games 8")
    assert [sum(result) for result in results] == [8, 8]


@pytest.mark.parametrize(
    ("flags", "cause"), [("--game omga", "did you mean 'omega'"), ("--games 0", "at least 1")]
)
def test_a_bad_flag_is_named(run_example, capsys, flags, cause):
    with pytest.raises(SystemExit):
        run_example("sb3_ppo.py", flags)
    assert cause in capsys.readouterr().err
