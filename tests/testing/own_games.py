"""Connect Four and Othello, registered for one test module alone, since others try every game."""

import importlib

import pytest

from omega_env import register_game
from omega_env._utils import registry


@pytest.fixture(scope="module", autouse=True)
def own_games():
    kinds = [
        importlib.import_module("examples.connect_four").ConnectFour,
        importlib.import_module("tests.testing.othello").Othello,
    ]
    for kind in kinds:
        register_game(kind)
    yield
    for key in (f"{kind.name}_v0" for kind in kinds):
        del registry._entries["game"][key], registry._origins["game", key]
        registry._outsiders.remove(("game", key))
