import functools

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from omega_env import InputError, Position, make_agent, make_game
from omega_training.adapters.sb3 import NativeVecEnv, as_agent

IDS = {"omega": "omega_env/Omega-v0", "oomw": "omega_env/Oomw-v0"}
SHORT = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "seed": 0}


@pytest.mark.filterwarnings("ignore:.*(image|unconventional shape)")
@pytest.mark.parametrize("name", IDS.values())
def test_check_env(name):
    check_env(gymnasium.make(name, opponent="greedy"))


@pytest.mark.parametrize("game", IDS)
def test_stock_maskable_ppo_trains_with_no_glue_and_its_zip_plays(game, tmp_path):
    model = MaskablePPO("MlpPolicy", gymnasium.make(IDS[game], illegal="raise"), **SHORT)
    before = model.policy.action_net.weight.clone()
    model.learn(64).save(path := tmp_path / "mine.zip")
    assert not torch.equal(before, model.policy.action_net.weight)

    with pytest.raises(InputError, match="allow-pickle"):
        make_agent(path)
    agent = make_agent(path, allow_pickle=True)
    position = model.get_env().get_attr("unwrapped")[0].position
    assert agent.act(position) in position.legal_actions()
    with pytest.raises(InputError, match="other spaces"):
        agent.act(Position(make_game("omega", size=3)))


@pytest.mark.slow
def test_stock_maskable_ppo_trains_in_spawned_processes():
    make = functools.partial(gymnasium.make, f"omega_env:{IDS['omega']}", illegal="raise")
    env = SubprocVecEnv([make] * 2, start_method="spawn")
    try:
        assert MaskablePPO("MlpPolicy", env, **SHORT).learn(64).num_timesteps == 64
    finally:
        env.close()


@pytest.mark.parametrize(
    ("game", "options"), [("omega", {"size": 3, "players": 3}), ("oomw", {"max_turns": 25})]
)
def test_the_native_env_matches_dummy_vec_env(game, options):
    options = {"opponent": {"greedy": 1, "random": 1}, "shaped": True, **options}
    native = NativeVecEnv(game, 4, **options)
    dummy = DummyVecEnv([functools.partial(gymnasium.make, IDS[game], **options)] * 4)
    native.seed(3)
    dummy.seed(3)
    np.testing.assert_array_equal(native.reset(), dummy.reset())
    endings = 0
    for _ in range(80):
        masks = get_action_masks(native)
        np.testing.assert_array_equal(masks, get_action_masks(dummy))
        *ours, our_infos = native.step(masks.argmax(1))
        *theirs, their_infos = dummy.step(masks.argmax(1))
        np.testing.assert_equal(ours, theirs)
        for env in np.flatnonzero(ours[2]):
            endings += 1
            for key in ("terminal_observation", "TimeLimit.truncated", "outcome"):
                np.testing.assert_array_equal(our_infos[env][key], their_infos[env][key])
    assert endings > 8


def test_a_truncated_game_has_its_value_bootstrapped():
    model = MaskablePPO("MlpPolicy", NativeVecEnv("oomw", 2, max_turns=4), gamma=0.5, **SHORT)
    torch.nn.init.zeros_(model.policy.value_net.weight)
    torch.nn.init.constant_(model.policy.value_net.bias, 6.0)
    model.learn(64)
    assert set(model.rollout_buffer.rewards.ravel().tolist()) == {0.0, 3.0}


@pytest.mark.slow
def test_a_frozen_opponent_reaches_envs_in_other_processes():
    options = {"size": 3, "features": True, "seat": 1}
    name = "omega_env:omega_env/Omega-v0"
    envs = make_vec_env(name, 1, env_kwargs=options, vec_env_cls=SubprocVecEnv)
    try:
        model = MaskablePPO("MlpPolicy", envs, seed=0)
        model.policy.action_net.bias.data[[7, 11]] = torch.tensor([60.0, 30.0])
        envs.env_method("set_opponent", as_agent(model))
        envs.reset()
        [position] = envs.get_attr("position")
    finally:
        envs.close()
    assert position.board[[7, 11]].tolist() == [1, 2]
