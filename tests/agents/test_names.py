import sys
from pathlib import Path

import numpy as np
import pytest

from omega_env import Agent, InputError, Position, make_agent, make_game
from omega_env.agents import BUILT_IN
from omega_env.agents.names import AgentName, parse_name
from omega_env.networks.experts import expert_file
from omega_env.networks.stored import read_stored, write_stored

OWN_AGENTS = """
def centre(position):
    return "e5"

class Corner:
    def act(self, position):
        return 60

corner = Corner()
number = 3
"""


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    (tmp_path / "own_agents.py").write_text(OWN_AGENTS)
    (tmp_path / "broken_agents.py").write_text("1 / 0")
    (tmp_path / "quitting_agents.py").write_text("raise SystemExit(0)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    yield
    sys.modules.pop("own_agents", None)


def test_the_built_in_names():
    released = ("random", "greedy", "heuristic", "uct", "mcts", "solver", "pretrained")
    assert BUILT_IN[:9] == (*released, "expert", "expert-v1")
    assert all(isinstance(make_agent(name), Agent) for name in BUILT_IN if name != "pretrained")


def test_a_name_says_what_its_agent_is():
    assert parse_name("expert:2000").summary == "the strongest network, with 2,000 simulations"
    assert parse_name(Path("random")).summary == "a saved network"
    assert parse_name("python:mine:agent").summary == "your own agent"


@pytest.mark.parametrize(
    ("name", "simulations"), [("mcts", 1000), (" uct:25\n", 25), ("solver:10_000", 10_000)]
)
def test_a_searching_agent_takes_its_simulations_from_its_name(name, simulations):
    assert make_agent(name).simulations == simulations


def test_a_path_takes_simulations_too_unless_the_colon_is_part_of_it(tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert parse_name("~/run:50") == AgentName("file", "~/run", 50)
    if sys.platform != "win32":
        (tmp_path / "run:50").mkdir()
        assert parse_name("~/run:50") == AgentName("file", "~/run:50")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gredy", "unknown agent 'gredy'; did you mean 'greedy'"),
        ("Random", "did you mean 'random'"),
        ("mtcs:100", "did you mean 'mcts'"),
        ("", "choose from random, greedy"),
        ("greedy:10", "does not search"),
        ("mcts:0", "whole number from 1"),
        ("mcts:", "whole number from 1"),
        ("mcts:many", "not 'many'"),
        ("mcts:99999999999", "whole number from 1"),
        ("runs/absent", "no such file or folder"),
        (Path("absent.onnx"), "no such file or folder"),
        (None, "must be text or a path"),
        ("python:own_agents", "should have the form python:module:name"),
        ("python:absent_module:agent", "ModuleNotFoundError"),
        ("python:broken_agents:agent", "ZeroDivisionError"),
        ("python:quitting_agents:agent", "cannot load .* SystemExit"),
        ("python:own_agents:absent", "has no attribute 'absent'"),
        ("python:own_agents:number", "3 is no agent"),
    ],
)
def test_bad_names_are_refused(own_module, name, message):
    with pytest.raises(InputError, match=message):
        make_agent(name)


@pytest.mark.parametrize(
    ("name", "action"), [("centre", 30), ("Corner", 60), ("corner", 60), ("corner.act", 60)]
)
def test_the_users_own_agent_is_found_in_the_working_folder(own_module, name, action):
    assert make_agent(f"python:own_agents:{name}").act(Position(make_game("omega"))) == action


def test_a_file_of_pickles_is_not_opened_without_leave(tmp_path):
    (tmp_path / "model.ZIP").touch()
    with pytest.raises(InputError, match="allow_pickle=True"):
        make_agent(tmp_path / "model.ZIP")


def test_the_working_folder_comes_before_an_installed_module(own_module, tmp_path, monkeypatch):
    (tmp_path / "installed").mkdir()
    (tmp_path / "installed" / "own_agents.py").write_text("def centre(position): return 0")
    monkeypatch.syspath_prepend(tmp_path / "installed")
    assert make_agent("python:own_agents:centre").act(Position(make_game("omega"))) == 30


def test_act_batch_takes_any_iterable_of_positions(own_module):
    agent, position = make_agent("python:own_agents:centre"), Position(make_game("omega"))
    assert agent.act_batch(position for _ in range(2)) == [30, 30]
    with pytest.raises(InputError, match="a list of positions"):
        agent.act_batch(position)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_weights_that_are_not_finite_are_refused(value, tmp_path):
    stored = read_stored(expert_file("expert", make_game()))
    write_stored(good := tmp_path / "good.safetensors", stored)
    stored.weights["stem"] = np.full_like(stored.weights["stem"], value)
    with pytest.raises(InputError, match=r"cannot save .* NaN or infinity"):
        write_stored(good, stored)
    assert np.isfinite(read_stored(good).weights["stem"]).all()
    write_stored(tmp_path / "bad.safetensors", stored)
    with pytest.raises(InputError, match="NaN or infinity in its weights"):
        make_agent(tmp_path / "bad.safetensors")
