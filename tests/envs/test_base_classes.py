"""Our environments beside the libraries' own, member by member."""

import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from pettingzoo import AECEnv
from pettingzoo.utils import OrderEnforcingWrapper, TerminateIllegalWrapper

from omega_env import InputError, Position, make_game, omega_v0, oomw_v0
from tests.envs.tables import KINDS, Batch
from tests.envs.test_vector import assert_same, native_and_sync

OMEGA = "omega_env/Omega-v0"
SMALL = make_game("omega", size=3)


def public_members(kind):
    annotated = [name for base in kind.__mro__ for name in vars(base).get("__annotations__", ())]
    return {name for name in [*dir(kind), *annotated] if not name.startswith("_")}


def first_legal(position):
    return position.legal_actions()[0]


def last_legal(position):
    return position.legal_actions()[-1]


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        (AECEnv, omega_v0.env),
        (gymnasium.Env, lambda: gymnasium.make(OMEGA).unwrapped),
        (VectorEnv, lambda: gymnasium.make_vec(OMEGA, 2)),
    ],
)
def test_every_public_member_of_the_base_class_is_there(kind, make):
    env = make()
    env.reset()
    assert [name for name in public_members(kind) if not hasattr(env, name)] == []
    assert {"render_modes", "render_fps"} <= set(env.metadata)


@pytest.fixture(params=["ours", "under PettingZoo's own checks"])
def aec(request):
    env = omega_v0.env(size=3)
    return env if request.param == "ours" else OrderEnforcingWrapper(env)


def test_a_loop_that_forgets_to_step_gets_an_error(aec):
    with pytest.raises((AssertionError, InputError), match="reset"):
        aec.agent_iter()
    aec.reset()
    with pytest.raises((AssertionError, InputError), match=r"call step\(\) or reset\(\)"):
        list(aec.agent_iter(100))


def test_one_agent_iter_serves_several_loops(aec):
    aec.reset()
    turns, steps = aec.agent_iter(3), 0
    for _ in range(2):
        aec.reset()
        for _ in turns:
            aec.step(first_legal(aec.position))
            steps += 1
    assert steps == 6


def test_agents_whom_a_caller_or_a_wrapper_ends_leave_the_game():
    env, wrapped = omega_v0.env(), TerminateIllegalWrapper(omega_v0.raw_env(), -1)
    env.reset()
    env.truncations = dict.fromkeys(env.agents, True)
    wrapped.reset()
    wrapped.step(0)
    wrapped.step(0)
    for ended in (env, wrapped):
        with pytest.raises(ValueError, match="only valid action is None"):
            ended.step(1)
        for _ in ended.agent_iter():
            ended.step(None)
        assert ended.num_agents == 0


def test_another_agent_cannot_be_selected():
    env = omega_v0.env()
    env.reset()
    env.agent_selection = "player_1"
    with pytest.raises(InputError, match="player_0 is to move"):
        env.step(0)


def test_a_games_module_takes_that_game():
    assert omega_v0.env(game=SMALL).game is omega_v0.raw_env(game=SMALL).game is SMALL
    with pytest.raises(InputError, match="plays oomw"):
        oomw_v0.env(game=SMALL)


def test_an_assigned_position_is_checked_and_then_played():
    env = omega_v0.env(size=3)
    env.reset()
    for wrong in (Position(make_game("omega", size=10)), env.position.board, None):
        with pytest.raises(InputError, match="must be a position of"):
            env.position = wrong
    env.position = position = Position.from_moves(SMALL, "a1 a2")
    assert env.agent_selection == "player_1"
    assert env.last()[4]["action_mask"].sum() == 17
    env.step("a3")
    assert position.board[2] == 1
    with pytest.raises(InputError, match=r"call reset\(options"):
        gymnasium.make(OMEGA).unwrapped.position = position


@pytest.mark.parametrize("kind", KINDS)
def test_no_other_assignment_changes_what_compiled_code_gets(kind):
    table = kind(SMALL)
    with pytest.raises(AttributeError, match="no setter"):
        table.env.game = make_game("omega", size=10)
    if kind is Batch:
        with pytest.raises(AttributeError, match="no setter"):
            table.env.games = 10**6
    table.env.num_envs = 10**6
    assert table.play(seed=0) == kind(SMALL).play(seed=0)


@pytest.mark.parametrize("kind", KINDS)
def test_an_env_unpickled_from_read_only_buffers_steps(kind):
    table, buffers = kind("oomw", shaped=True), []
    *_, view = table.follow(table.reset(seed=0), seed=0, steps=3)
    data = pickle.dumps(table, protocol=5, buffer_callback=buffers.append)
    other = pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])
    rest, others_rest = ([v.frozen() for v in one.follow(view, seed=1)] for one in (table, other))
    assert buffers
    assert rest == others_rest


@pytest.mark.parametrize("vector", [False, True])
@pytest.mark.parametrize(("name", "options"), [("CartPole-v1", {}), (OMEGA, {"opening": 6})])
def test_np_random_and_its_seed_decide_the_episode(name, options, vector):
    def make():
        return (gymnasium.make_vec if vector else gymnasium.make)(name, **options)

    env, one, other = make(), make(), make()
    assert_same(env.reset()[0], make().reset(seed=env.np_random_seed)[0])
    one.np_random, other.np_random = np.random.default_rng(1), np.random.default_rng(1)
    assert_same(one.reset()[0], other.reset()[0])
    assert one.np_random_seed == -1


@pytest.mark.parametrize("name", ["FrozenLake-v1", OMEGA])
def test_rendering_without_a_mode_warns(name):
    env = gymnasium.make(name).unwrapped
    env.reset()
    with pytest.warns(UserWarning, match="render.mode"):
        assert env.render() is None


@pytest.mark.parametrize("name", ["CartPole-v1", OMEGA])
def test_gymnasium_itself_wants_the_sync_mode_for_wrappers_and_vector_kwargs(name):
    wrappers = [gymnasium.wrappers.FlattenObservation]
    for options in ({"wrappers": wrappers}, {"vector_kwargs": {"copy": False}}):
        with pytest.raises(gymnasium.error.Error, match=next(iter(options))):
            gymnasium.make_vec(name, 2, **options)
        assert isinstance(gymnasium.make_vec(name, 2, "sync", **options), SyncVectorEnv)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"max_episode_steps": 3},
        {"max_episode_steps": 8, "full_infos": True},
        {"illegal": "random", "illegal_penalty": 0.5, "opening": 3},
    ],
    ids=str,
)
def test_the_vector_env_matches_sync_under_these_options(mode, options):
    native, sync = native_and_sync(SMALL, mode, **options)
    assert_same(native.reset(seed=1), sync.reset(seed=1))
    for count in range(20):
        actions = native.action_masks().argmax(axis=1)
        actions[count % 4] *= count % 3 > 0
        step = native.step(actions)
        assert_same(step, sync.step(actions))
        ended = step[2] | step[3]
        if mode == AutoresetMode.DISABLED and ended.any():
            with pytest.raises(InputError, match="has ended"):
                native.step(actions)
            assert_same(*(env.reset(options={"reset_mask": ended}) for env in (native, sync)))


def test_call_get_attr_and_set_attr_match_sync():
    native, sync = native_and_sync(SMALL, AutoresetMode.SAME_STEP, render_mode="ansi")
    for env in (native, sync):
        env.reset(seed=0)
        env.set_attr("opponent", first_legal)
        env.set_attr("note", [1, 2, 3, 4])
        for count in range(12):
            if count == 5:
                env.call("set_opponent", {first_legal: 1, last_legal: 1})
                env.call("set_opponent_weights", [0, 1])
            env.step(np.argmax(env.call("action_masks"), axis=1))
    names = "position seat game note opponent render render_mode action_space observation_space"
    for name in names.split():
        assert native.get_attr(name) == sync.get_attr(name), name
    for env in (native, sync):
        with pytest.raises(AttributeError, match="nothing"):
            env.call("nothing")
        with pytest.raises(ValueError, match="4"):
            env.set_attr("note", [1, 2])
    for name in ("reward", "size", "position"):
        with pytest.raises(InputError, match=f"{name} cannot be set"):
            native.set_attr(name, 1)
    with pytest.raises(InputError, match="give one for all"):
        native.set_attr("opponent", ["random", "greedy"] * 2)


def test_minari_records_the_masks_with_full_infos(tmp_path, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    env = gymnasium.make(OMEGA, size=3, full_infos=True, illegal="random")
    env = minari.DataCollector(env, record_infos=True)
    env.reset(seed=0)
    for _ in range(8):
        reward = env.step(0)[1]
    with pytest.warns(UserWarning, match="is set to None"):
        infos = env.create_dataset("omega/test-v0")[0].infos
    assert infos["action_mask"].shape == (9, 19)
    assert infos["outcome"].tolist() == [0] * 8 + [reward]
