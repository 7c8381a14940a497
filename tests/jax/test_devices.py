"""Games spread over the four simulated devices that conftest.py asks for."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from pgx.experimental import auto_reset

import omega_env.jax

BY_GAME = PartitionSpec("games")
ENVS = {
    "omega": omega_env.jax.make("omega", size=3, pie_rule=True, shaped=True),
    "oomw": omega_env.jax.make("oomw", size=3, opening=1),
    "groups": omega_env.jax.make("omega", size=3, planes="groups"),
    "graph": omega_env.jax.make("oomw", size=3, planes="graph"),
}


def play(env, key):
    def step(state, key):
        choosing, rolling = jax.random.split(key)
        action = jax.random.categorical(choosing, jnp.log(state.legal_action_mask))
        return env.step(state, action, rolling), None

    return jax.lax.scan(step, env.init(key), jax.random.split(key, 20))[0]


def keys():
    return jax.random.split(jax.random.key(0), 8)


@functools.cache
def on_one_device(name):
    run = jax.jit(jax.vmap(functools.partial(play, ENVS[name])))
    return jax.device_get(run(jax.device_put(keys(), jax.devices("cpu")[0])))


def spread(run, axis_type, manually=False):
    mesh = jax.make_mesh((4,), ("games",), (axis_type,), devices=jax.devices("cpu"))
    if manually:
        run = jax.shard_map(run, mesh=mesh, in_specs=BY_GAME, out_specs=BY_GAME)
    sharded = jax.device_put(keys(), NamedSharding(mesh, BY_GAME))
    with jax.set_mesh(mesh):
        return jax.jit(run)(sharded)


WAYS = {
    "automatic": lambda run: spread(run, AxisType.Auto),
    "explicit": lambda run: spread(run, AxisType.Explicit),
    "shard_map": lambda run: spread(run, AxisType.Explicit, manually=True),
    "pmap": lambda run: jax.pmap(run, devices=jax.devices("cpu"))(keys().reshape(4, 2)),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "way"),
    [("omega", "automatic"), ("omega", "pmap"), ("oomw", "explicit"), ("oomw", "shard_map")],
)
def test_sharded_games_are_the_same_as_on_one_device(name, way):
    states, expected = WAYS[way](jax.vmap(functools.partial(play, ENVS[name]))), on_one_device(name)
    assert expected.terminated.any()
    assert [shard.data.size for shard in states.terminated.addressable_shards] == [2] * 4
    for got, wanted in zip(jax.tree.leaves(states), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(np.reshape(np.asarray(got), wanted.shape), wanted, atol=1e-6)


@pytest.mark.parametrize("name", ENVS)
@pytest.mark.parametrize("way", ["explicit", "shard_map"])
def test_whole_games_pass_the_strict_checks_of_sharding_and_never_call_the_host(name, way):
    def traced_only(keys):
        assert "callback" not in str(jax.make_jaxpr(run)(keys))
        return keys

    run = jax.vmap(functools.partial(play, ENVS[name]))
    assert len(WAYS[way](traced_only).sharding.device_set) == 4


@pytest.mark.parametrize("agent", ["random", "expert:temperature=2"])
@pytest.mark.parametrize("way", WAYS)
def test_opponents_in_jax_pass_the_checks_of_sharding_under_auto_reset(way, agent):
    env = ENVS["groups"]
    # Pgx's wrapper fails the checks of explicit axes, with its own games too.
    step = auto_reset(env.step, env.init) if way in ("automatic", "pmap") else env.step
    opponent = env.policy(agent)

    def run(keys):
        def advance(states, key):
            return jax.vmap(step)(states, opponent(states, key), keys), None

        def program(keys):
            return jax.lax.scan(advance, jax.vmap(env.init)(keys), jax.random.split(first, 2))[0]

        assert "callback" not in str(jax.make_jaxpr(program)(keys))
        return keys

    first = jax.random.key(1)
    assert WAYS[way](run).size == 8


@pytest.mark.slow
@pytest.mark.parametrize("is_mapped", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_an_agent_plays_sharded_games(way, is_mapped):
    env = ENVS["omega"]
    opponent = env.policy(lambda position: position.legal_actions()[-1])
    asking = jax.vmap(opponent, (0, None)) if is_mapped else opponent

    def run(keys):
        def step(states, key):
            return jax.vmap(env.step)(states, asking(states, key)), None

        return jax.lax.scan(step, jax.vmap(env.init)(keys), jax.random.split(first, 2))[0]

    first = jax.random.key(1)
    boards = np.reshape(np.asarray(WAYS[way](run)._table.board), (8, -1))
    assert boards.tolist() == [[0] * 17 + [2, 1]] * 8
