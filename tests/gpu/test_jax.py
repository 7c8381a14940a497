"""The JAX environments on a GPU, against the compiled core and against JAX on the CPU."""

import functools

import jax
import numpy as np
import pytest

from omega_env import make_game
from tests.jax import test_graph
from tests.jax.lockstep import check, random_script
from tests.jax.test_devices import ENVS, keys, on_one_device, play


@pytest.fixture
def gpu():
    try:
        device = jax.devices("gpu")[0]
    except RuntimeError:
        pytest.skip("JAX finds no GPU")
    with jax.default_device(device):
        yield device


@pytest.mark.parametrize(
    ("name", "game_options", "options"),
    [
        ("omega", {"size": 10, "pie_rule": True}, {}),
        ("omega", {"size": 7, "players": 3}, {"reward": "margin", "shaped": True}),
        ("omega", {"size": 9, "shape": "triangle", "players": 4}, {"flat": True}),
        ("oomw", {}, {"reward": "margin", "shaped": True}),
    ],
)
def test_every_step_agrees_with_the_compiled_core(gpu, name, game_options, options):
    game = make_game(name, **game_options)
    assert check(game, random_script(game, 64), **options).terminated[-1].all()


@pytest.mark.parametrize("name", ENVS)
def test_one_key_gives_the_same_games_as_on_the_cpu(gpu, name):
    states = jax.jit(jax.vmap(functools.partial(play, ENVS[name])))(jax.device_put(keys(), gpu))
    assert states.observation.devices() == {gpu}
    expected = jax.tree.leaves(on_one_device(name))
    for got, wanted in zip(jax.tree.leaves(states), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options"),
    [("omega", {"size": 7, "players": 3}), ("omega", {"pie_rule": True}), ("oomw", {})],
    ids=str,
)
def test_the_planes_and_expert_agree_with_the_compiled_ones(gpu, name, options):
    test_graph.test_the_planes_equal_the_compiled_ones_in_every_byte(name, options, every=1)
    test_graph.test_expert_gives_the_compiled_outputs_and_moves(name, options)
