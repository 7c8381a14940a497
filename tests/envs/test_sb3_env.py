"""`NativeVecEnv` beside SB3's `DummyVecEnv`, member by member, and the features extractor."""

import functools

import gymnasium
import numpy as np
import pytest
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from omega_env import InputError
from omega_training.adapters.sb3 import NativeVecEnv, PlanesExtractor


def native_and_dummy(**options):
    make = functools.partial(gymnasium.make, "omega_env/Omega-v0", size=3, **options)
    pair = NativeVecEnv("omega", 3, size=3, **options), DummyVecEnv([make] * 3)
    for envs in pair:
        envs.seed(0)
        envs.set_options([{"moves": "c3"}, {}, {}])
    np.testing.assert_array_equal(*(envs.reset() for envs in pair))
    return pair


def test_with_full_infos_every_step_and_reset_info_is_the_same():
    native, dummy = native_and_dummy(full_infos=True, illegal="random", illegal_penalty=1)
    for action in range(19):
        np.testing.assert_equal(native.reset_infos, dummy.reset_infos)
        ours, theirs = (envs.step(np.full(3, action)) for envs in (native, dummy))
        for info in ours[-1]:
            info.pop("opponent", None)
            if "is_success" in info:
                assert info.pop("is_success") == (info["outcome"] == 1)
        np.testing.assert_equal(ours, theirs)


def test_attributes_and_methods_are_each_games_own():
    native, dummy = native_and_dummy(render_mode="rgb_array")
    for envs in (native, dummy):
        envs.set_attr("note", 5, indices=1)
        assert envs.get_attr("note", [1]) == [5]
        assert [envs.has_attr(name) for name in ("note", "seat", "nothing")] == [False, True, False]
    for name in ("position", "seat", "game", "opponent", "observation_space", "metadata"):
        assert native.get_attr(name, [2, 0]) == dummy.get_attr(name, [2, 0]), name
    np.testing.assert_equal(*(e.env_method("action_masks", indices=[1]) for e in (native, dummy)))
    np.testing.assert_equal(native.render(), dummy.render())
    assert native.metadata == dummy.metadata


def test_the_human_mode_prints_what_dummy_vec_env_prints(capsys):
    printed = []
    for envs in native_and_dummy(render_mode="human"):
        capsys.readouterr()
        envs.step(np.argmax(envs.env_method("action_masks"), axis=1))
        envs.render()
        printed.append(capsys.readouterr().out)
        with pytest.warns(UserWarning, match="rgb_array"):
            assert envs.get_images() == [None] * 3
    assert printed[0] == printed[1] != ""


@pytest.mark.parametrize("way", ["set_attr", "env_method", "set_opponent"])
def test_the_opponent_can_be_replaced_through_a_wrapper(way):
    def newcomer(position):
        asked.append(position)
        return position.legal_actions()[0]

    envs, asked = VecMonitor(NativeVecEnv("omega", 2, seat=1)), []
    names = {"set_attr": ["opponent"], "env_method": ["set_opponent"], "set_opponent": []}
    getattr(envs, way)(*names[way], newcomer)
    envs.reset()
    assert len(asked) == 4
    assert envs.get_attr("opponent") == [newcomer] * 2


def test_what_cannot_be_done_is_refused():
    envs = NativeVecEnv("omega", 2)
    with pytest.raises(InputError, match="change it for all"):
        envs.set_attr("opponent", "greedy", indices=0)
    with pytest.raises(InputError, match="shaped cannot be set"):
        envs.set_attr("shaped", True)
    with pytest.raises(AttributeError, match="have no 'step'"):
        envs.env_method("step", 0)
    with pytest.raises(IndexError):
        envs.get_attr("position", 2)
    envs.set_options([{"moves": "a1"}] * 3)
    with pytest.raises(InputError, match="a list of 2"):
        envs.reset()


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [(PPO, {"n_steps": 32, "n_epochs": 1}), (DQN, {"learning_starts": 8, "buffer_size": 64})],
)
def test_learners_without_masks_train_on_the_planes_and_never_forfeit(algorithm, settings):
    envs = VecMonitor(NativeVecEnv("omega", 2, size=2, illegal="random"), info_keywords=["forfeit"])
    policy = {"features_extractor_class": PlanesExtractor}
    model = algorithm("CnnPolicy", envs, policy_kwargs=policy, seed=0, **settings).learn(64)
    assert {episode["forfeit"] for episode in model.ep_info_buffer} == {False}
    with pytest.raises(InputError, match="without flat"):
        PlanesExtractor(NativeVecEnv("omega", 1, flat=True).observation_space)
