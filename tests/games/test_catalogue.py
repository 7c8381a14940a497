"""Games by name and version."""

import argparse
import pickle

import gymnasium
import pettingzoo
import pytest

from omega_env import InputError, Position, make_game
from omega_env._utils import registry
from omega_env.cli.arguments import add_flags_of_other_games, add_game_arguments, game_from
from omega_env.games import game_class, game_names, game_versions, register_game
from omega_env.games.omega import Omega


class Tiny(Omega):
    name, version = "tiny_omega", 1

    def __init__(self, radius=2, seed=0, weight=0.5, label="a", fair=True):
        super().__init__(size=radius)
        self._options = {
            "radius": radius,
            "seed": seed,
            "weight": weight,
            "label": label,
            "fair": fair,
        }


class TinyV2(Tiny):
    version = 2


@pytest.fixture(scope="module", autouse=True)
def two_versions():
    assert register_game(TinyV2) is TinyV2
    register_game(Tiny)
    yield
    for key in ("tiny_omega_v1", "tiny_omega_v2"):
        del registry._entries["game"][key]
        registry._outsiders.remove(("game", key))
    for key in [key for key in gymnasium.registry if "TinyOmega" in key]:
        del gymnasium.registry[key]


def test_two_versions_live_side_by_side_and_a_bare_name_is_the_oldest():
    old, new = make_game("tiny_omega"), make_game("tiny_omega", version=2)
    assert (old.versioned_name, new.versioned_name) == ("tiny_omega_v1", "tiny_omega_v2")
    assert old != new == make_game("tiny_omega_v2") == pickle.loads(pickle.dumps(new))
    assert len({old, new, make_game("tiny_omega_v1")}) == 2
    assert Position(old) != Position(new)
    assert game_names()[:2] == ("omega", "oomw") and game_names().count("tiny_omega") == 1
    assert {"omega_v0", "tiny_omega_v1", "tiny_omega_v2"} <= set(game_versions())


@pytest.mark.filterwarnings("ignore:.*is out of date")
def test_each_version_has_its_own_ids():
    for version, kind in [(1, Tiny), (2, TinyV2)]:
        env = gymnasium.make(f"omega_env/TinyOmega-v{version}", radius=3)
        assert type(env.unwrapped.game) is kind and env.action_space.n == 19
        if hasattr(pettingzoo, "make"):
            assert type(pettingzoo.make("aec", f"omega_env/tiny_omega-v{version}").game) is kind


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("tiny_omega", 0, "tiny_omega has no version 0 here, only 1, 2"),
        ("omega_v3", None, "omega has no version 3 here, only 0"),
        ("tiny_omega_v1", 2, "give the version once"),
        ("omega", "1", "version must be a whole number"),
        ("hex", None, "unknown game 'hex'.*register_game, or pass --import MODULE"),
        (["omega"], None, "unknown game"),
    ],
)
def test_what_is_not_registered_is_named(name, version, message):
    with pytest.raises(InputError, match=message):
        game_class(name, version)


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({}, "'omega_v0' is already registered"),
        ({"name": "mine_v1"}, "without a version"),
        ({"name": "my game"}, "a name starts with a letter"),
        ({"name": "mine", "version": -1}, "the version of mine must be"),
        ({"name": "mine", "__init__": lambda self, size: None}, "'size' of mine needs a default"),
        ({"name": "mine", "__init__": lambda self, version=1: None}, "option called 'version'"),
    ],
)
def test_a_game_that_could_not_be_made_by_name_is_refused(attributes, message):
    before = game_versions()
    with pytest.raises(InputError, match=message):
        register_game(type("Mine", (Omega,), attributes))
    assert game_versions() == before


def test_options_become_flags_that_step_round_the_commands_own():
    parser = argparse.ArgumentParser()
    add_game_arguments(parser)
    parser.add_argument("--seed")
    add_flags_of_other_games(parser)
    flags = "--radius 3 --seed 1 --game-seed 7 --weight 0.25 --label 007 --no-fair"
    args = parser.parse_args(f"--game tiny_omega_v2 {flags}".split())
    assert game_from(args) == TinyV2(3, 7, 0.25, "007", False)
    assert args.seed == "1"
    assert game_from(parser.parse_args(["--radius", "3"]), TinyV2(seed=4)) == TinyV2(3, 4)
