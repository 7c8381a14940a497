"""This venv holds the oldest Gymnasium and PettingZoo that we claim to support."""

import tomllib
from importlib import metadata
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from pettingzoo.test import api_test, seed_test

from omega_env.envs.aec import BoardGameEnv

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"


@pytest.mark.parametrize("library", ["gymnasium", "pettingzoo"])
def test_the_installed_version_is_the_lower_bound(library):
    dependencies = tomllib.loads(PYPROJECT.read_text())["project"]["dependencies"]
    assert f"{library}>={metadata.version(library)}" in dependencies


# It prefers plain arrays, though PettingZoo's own board games use the same dictionary.
@pytest.mark.filterwarnings("ignore:Observation")
def test_pettingzoo_checkers(game):
    api_test(BoardGameEnv(game), num_cycles=100)
    seed_test(lambda: BoardGameEnv(game), num_cycles=100)


def test_gymnasium_checker(game):
    check_env(gymnasium.make(f"omega_env/{game.title}-v0", **game.options).unwrapped)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_vector_env_matches_gymnasiums_own(game, mode):
    name = f"omega_env/{game.title}-v0"
    native = gymnasium.make_vec(name, 4, autoreset_mode=mode, **game.options)
    looped = gymnasium.make_vec(name, 4, "sync", {"autoreset_mode": mode}, **game.options)
    assert type(native) is not type(looped)
    rng, endings = np.random.default_rng(0), 0
    ours, theirs = native.reset(seed=3), looped.reset(seed=3)
    for _ in range(100):
        masks = ours[-1]["action_mask"]
        assert data_equivalence(ours[:-1], theirs[:-1], exact=True)
        assert np.array_equal(masks, theirs[-1]["action_mask"])
        actions = (masks + rng.random(masks.shape)).argmax(axis=1)
        ours, theirs = native.step(actions), looped.step(actions)
        endings += ours[2].sum()
    assert endings >= 4
