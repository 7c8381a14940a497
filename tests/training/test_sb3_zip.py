import pickle

import cloudpickle
import numpy as np
import pytest
from sb3_contrib import QRDQN, MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from omega_env import InputError, make_agent, make_game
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
        positions = native.get_attr("position")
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
    with pytest.raises(InputError, match="trained under VecNormalize"):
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


@pytest.mark.parametrize("normalising", [{}, {"norm_obs": False}])
def test_a_model_that_is_loaded_and_saved_again_keeps_to_its_statistics(tmp_path, normalising):
    native, envs, model = train(**normalising)
    model.save(tmp_path / "first.zip")
    MaskablePPO.load(tmp_path / "first.zip", envs).save(path := tmp_path / "again.zip")
    with pytest.raises(InputError, match="trained under VecNormalize; save the statistics"):
        make_agent(path, allow_pickle=True)
    envs.save(tmp_path / "again_vecnormalize.pkl")
    assert_plays_as_trained(path, native, envs, model)


def test_weights_that_moved_to_a_new_model_use_the_statistics_under_its_name(trained, tmp_path):
    fresh = MaskablePPO("MlpPolicy", trained[1])
    fresh.set_parameters(trained[2].get_parameters())
    fresh.save(tmp_path / "moved.zip")
    trained[1].save(tmp_path / "moved_vecnormalize.pkl")
    assert_plays_as_trained(tmp_path / "moved.zip", *trained)


def test_a_model_on_graph_planes_plays_its_own_board_only(tmp_path):
    native = NativeVecEnv("omega", 16, size=3, planes="graph")
    model = MaskablePPO("MlpPolicy", native, seed=0)
    model.save(path := tmp_path / "mine.zip")
    assert_plays_as_trained(path, native, native, model)
    with pytest.raises(InputError, match=r"other spaces.*policy_agent"):
        make_agent(path, allow_pickle=True).check(make_game("omega", size=4))


@pytest.mark.parametrize("algorithm", [PPO, A2C, DQN, QRDQN])
def test_a_model_without_masks_takes_its_best_legal_action(tmp_path, algorithm):
    envs = NativeVecEnv("omega", 32, size=3, flat=True, illegal="random", opening=6)
    options = {"buffer_size": 64} if algorithm in (DQN, QRDQN) else {}
    model = algorithm("MlpPolicy", envs, seed=0, **options)
    model.save(tmp_path / "mine.zip")
    wanted, _ = model.predict(envs.reset(), deterministic=True)
    agent = make_agent(tmp_path / "mine.zip", allow_pickle=True)
    chosen, masks = np.array(agent.act_batch(envs.get_attr("position"))), envs.action_masks()
    is_legal = masks[range(32), wanted]
    assert 0 < is_legal.sum() < 32
    assert masks[range(32), chosen].all()
    np.testing.assert_array_equal(chosen[is_legal], wanted[is_legal])


def test_a_recurrent_model_is_refused_by_name_and_a_damaged_file_as_damaged(tmp_path):
    RecurrentPPO("MlpLstmPolicy", NativeVecEnv("omega", 2, size=2)).save(path := tmp_path / "a.zip")
    with pytest.raises(InputError, match="holds a RecurrentActorCriticPolicy"):
        make_agent(path, allow_pickle=True)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(InputError, match="is damaged"):
        make_agent(path, allow_pickle=True)


@pytest.mark.parametrize("norm_obs", [True, False])
def test_a_dqn_that_is_saved_again_plays_only_by_statistics_under_its_own_name(tmp_path, norm_obs):
    native = NativeVecEnv("omega", 16, size=3, illegal="random", opening=2)
    scaling = VecNormalize(native, norm_obs=norm_obs)
    envs = scaling if norm_obs else native
    model = DQN("MlpPolicy", envs, buffer_size=256, seed=0).learn(128)
    model.save(tmp_path / "first.zip")
    DQN.load(tmp_path / "first.zip", envs).save(path := tmp_path / "again.zip")
    VecNormalize(native).save(tmp_path / "vec_normalize.pkl")  # another model's
    with pytest.raises(InputError, match="does not say whether its observations were normalised"):
        make_agent(path, allow_pickle=True)

    scaling.training = False
    scaling.save(tmp_path / "again_vecnormalize.pkl")
    values = model.q_net(model.policy.obs_to_tensor(envs.reset())[0]).detach().numpy()
    wanted = np.where(native.action_masks(), values, -np.inf).argmax(axis=1)
    chosen = make_agent(path, allow_pickle=True).act_batch(native.get_attr("position"))
    np.testing.assert_array_equal(chosen, wanted)
