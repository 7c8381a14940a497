import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from omega_env import IllegalActionError, InputError, make_batch, make_game
from omega_env.envs.vector import NativeVectorEnv
from omega_env.games import game_names
from tests.envs.tables import gymnasium_id, variants

GAMES = 4


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, tuple) or getattr(theirs, "dtype", None) == np.object_:
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert np.array_equal(ours, theirs)
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype


def native_and_sync(game, mode, **options):
    name, options = gymnasium_id(game), {"game": game, **options}
    native = gymnasium.make_vec(name, GAMES, autoreset_mode=mode, **options)
    sync = gymnasium.make_vec(name, GAMES, "sync", {"autoreset_mode": mode}, **options)
    assert isinstance(native, NativeVectorEnv)
    assert native.metadata["autoreset_mode"] == mode
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    return native, sync


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("game", [g for name in game_names() for g in variants(name, 1)], ids=repr)
def test_it_matches_sync_vector_env(game, mode):
    mix = {"random": 1, "greedy": 1}
    native, sync = native_and_sync(game, mode, opponent=mix, shaped=True)
    rng, endings = np.random.default_rng(0), 0
    assert_same(native.reset(seed=7), sync.reset(seed=7))
    while endings < 2 * GAMES:
        masks = native.action_masks()
        actions = (rng.random(masks.shape) * masks).argmax(axis=1)
        actions[rng.random(GAMES) < 0.01] = -1
        step = native.step(actions)
        assert_same(step, sync.step(actions))
        ended = step[2] | step[3]
        endings += ended.sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            assert_same(*(env.reset(options={"reset_mask": ended}) for env in (native, sync)))


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_truncation_matches_too(mode):
    native, sync = native_and_sync(make_game("oomw", max_turns=3), mode)
    assert_same(native.reset(seed=[5, 1, 9, 2]), sync.reset(seed=[5, 1, 9, 2]))
    truncations = 0
    for _ in range(15):
        actions = native.action_masks().argmax(axis=1)
        step = native.step(actions)
        assert_same(step, sync.step(actions))
        truncations += step[3].sum()
    assert truncations > GAMES


@pytest.mark.parametrize(
    "actions", [0, [], [0], [0, 1, 2], [[0], [1]], [0, [1]], [0.0, 1.0], [True, False]], ids=repr
)
def test_wrongly_shaped_actions_are_refused(actions):
    for env in (gymnasium.make_vec("omega_env/Omega-v0", 2), make_batch("omega", 2)):
        env.reset(seed=0)
        before = env.position(0)
        with pytest.raises(IllegalActionError, match=r"expected|whole numbers"):
            env.step(actions)
        assert env.position(0) == before


def test_misuse_is_named():
    envs = gymnasium.make_vec("omega_env/Omega-v0", 2, autoreset_mode="Disabled")
    with pytest.raises(InputError, match="first reset must start every game"):
        envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(InputError, match="must hold 2 booleans"):
        envs.reset(options={"reset_mask": [1, 0]})
    with pytest.raises(InputError, match="did you mean 'reset_mask'"):
        envs.reset(options={"reset_masks": np.array([True, False])})
    with pytest.raises(InputError, match="expected 2 seeds"):
        envs.reset(seed=[1, 2, 3])
    envs.reset()
    envs.step([-1, -1])
    with pytest.raises(InputError, match=r"call reset\(\) first"):
        envs.step([0, 0])
    with pytest.raises(InputError, match="limit of 4 GiB"):
        gymnasium.make_vec("omega_env/Omega-v0", 10**9)
    with pytest.raises(InputError, match="autoreset_mode"):
        gymnasium.make_vec("omega_env/Omega-v0", 2, autoreset_mode="never")
