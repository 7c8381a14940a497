import pickle

import cloudpickle
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecNormalize

from omega_env import InputError, make_agent
from omega_training.adapters.sb3 import NativeVecEnv


def train(flat=False, **normalising):
    native = NativeVecEnv("omega", 16, size=3, features=True, flat=flat)
    envs = VecNormalize(native, **normalising)
    model = MaskablePPO("MlpPolicy", envs, n_steps=8, n_epochs=1, seed=0).learn(128)
    envs.training = False
    return native, envs, model


def assert_plays_as_trained(path, native, envs, model):
    agent = pickle.loads(cloudpickle.dumps(make_agent(path, allow_pickle=True)))  # as to a worker
    planes = envs.reset()
    for _ in range(5):
        actions, _ = model.predict(planes, action_masks=native.action_masks(), deterministic=True)
        positions = [native.matches.position(number) for number in range(16)]
        np.testing.assert_array_equal(agent.act_batch(positions), actions)
        planes, *_ = envs.step(actions)


@pytest.fixture(scope="module")
def trained():
    return train()


@pytest.mark.parametrize(
    ("model", "statistics"),
    [
        ("mine.zip", "mine_vecnormalize.pkl"),
        ("mine.zip", "vecnormalize.pkl"),
        ("rl_model_64_steps.zip", "rl_model_vecnormalize_64_steps.pkl"),
    ],
)
def test_a_model_trained_under_vecnormalize_needs_and_uses_its_statistics(
    trained, tmp_path, model, statistics
):
    trained[2].save(tmp_path / model)
    with pytest.raises(InputError, match="trained on normalised observations"):
        make_agent(tmp_path / model, allow_pickle=True)
    (tmp_path / statistics).write_text("damaged")
    with pytest.raises(InputError, match="not a saved VecNormalize"):
        make_agent(tmp_path / model, allow_pickle=True)
    trained[1].save(tmp_path / statistics)
    assert_plays_as_trained(tmp_path / model, *trained)


def test_normalised_rewards_alone_need_no_statistics(tmp_path):
    trained = train(flat=True, norm_obs=False)
    trained[2].save(tmp_path / "mine.zip")
    assert_plays_as_trained(tmp_path / "mine.zip", *trained)
