"""The arena on real Ray. One script does all the work, since a cluster is slow to start."""

import json
import sys
from collections import Counter

import pytest

from omega_env.arena import play_arena, play_sprt, read_records
from tests.pipelines.ray_cluster import run_isolated, run_on_cluster

AGENTS = ["greedy", "heuristic", "mcts:20"]

ON_CLUSTER = f"""
import contextlib, json, os, pathlib, signal, time
import ray
from omega_env import InputError
from omega_env._utils import registry
from omega_env.arena import WorkerLostError, open_pool, play_arena, play_sprt
from omega_env.cli import main

address, here = os.environ["RAY_ADDRESS"], pathlib.Path.cwd()

def first_cell(position):
    return position.legal_actions()[0]

def dies_once(position):
    if position.board.astype(bool).sum() > 30:
        with contextlib.suppress(FileExistsError):
            (here / "killed").touch(exist_ok=False)
            os.kill(os.getpid(), signal.SIGKILL)
    return first_cell(position)

def meet(task):
    (here / f"arrived{{task}}").touch()
    while len(list(here.glob("arrived*"))) < 2:
        time.sleep(0.05)
    return ray.get_runtime_context().get_node_id()

def failure(pool, function, task):
    try:
        list(pool.map_unordered(function, [task]))
    except (ValueError, WorkerLostError) as error:
        return type(error).__name__

found = {{}}
with open_pool(ray=address) as pool:
    found["workers"] = pool.workers
    found["places"] = list(pool.map_unordered(meet, range(2)))
    agents = {{"mine": dies_once, "greedy": "greedy"}}
    found["killed"] = play_arena("omega", agents, 70, 3, ray=address, record="k.jsonl").to_dict()
    found["failures"] = [failure(pool, int, "x"), failure(pool, os._exit, 1)]
    found["gpus"] = list(pool.map_unordered(os.getenv, ["CUDA_VISIBLE_DEVICES"]))
    try:
        open_pool(ray=address, gpus=0.5).__enter__()
    except InputError as error:
        found["gpus"].append(str(error))
    registry.Registry("toy", "register_toy").add("double", lambda number: 2 * number)
    use = lambda number: registry.Registry("toy", "register_toy")["double"](number)
    found["registered"] = list(pool.map_unordered(use, [4]))
    tested = play_sprt("omega", first_cell, "random", ray=address)
    found["sprt"] = [tested.to_dict(), tested.arena.to_dict()]
found["status"] = main(
    ["arena", *{AGENTS}, "--game=oomw", "--games=12", "--seed=5", "--out=out", "--ray", address]
)
pathlib.Path("found.json").write_text(json.dumps(found))
"""

ON_ITS_OWN = """
import json, pathlib
import ray, psutil
from omega_env.arena import open_pool

with open_pool(1, ray="") as pool:
    found = {
        "results": sorted(pool.map_unordered(abs, [-1, -2])),
        "nodes": [node["NodeManagerAddress"] for node in ray.nodes()],
        "listening": [c.laddr.ip for c in psutil.net_connections("tcp") if c.status == "LISTEN"],
        "commands": [" ".join(p.info["cmdline"] or ()) for p in psutil.process_iter(["cmdline"])],
    }
found["left_open"] = ray.is_initialized()
pathlib.Path("found.json").write_text(json.dumps(found))
"""


def run_script(runner, script, folder):
    (folder / "script.py").write_text(script)
    finished = runner([sys.executable, "script.py"], cwd=folder)
    assert finished.returncode == 0, finished.stderr
    return json.loads((folder / "found.json").read_text())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
def found(folder):
    return run_script(run_on_cluster, ON_CLUSTER, folder)


def test_tasks_run_on_both_nodes_at_once(found):
    assert found["workers"] == 2
    assert len(set(found["places"])) == 2


def test_a_seeded_arena_is_the_same_as_without_ray(found, folder, tmp_path):
    local = play_arena("oomw", AGENTS, 12, 5, record=tmp_path / "games.jsonl")
    assert found["status"] == 0
    assert json.loads((folder / "out/results.json").read_text()) == local.to_dict()
    assert Counter(read_records(folder / "out/games.jsonl")) == Counter(
        read_records(tmp_path / "games.jsonl")
    )


def test_a_killed_worker_loses_no_game_and_counts_none_twice(found, folder):
    agents = {"mine": lambda position: position.legal_actions()[0], "greedy": "greedy"}
    assert (folder / "killed").exists()
    assert sorted(record.index for record in read_records(folder / "k.jsonl")) == list(range(70))
    assert found["killed"] == play_arena("omega", agents, 70, 3).to_dict()


def test_a_task_sees_no_gpu_that_it_has_not_reserved_and_waits_for_none(found):
    visible, refusal = found["gpus"]
    assert visible == "-1"
    assert "the Ray cluster has 0" in refusal


def test_nodes_know_what_was_registered(found):
    assert found["registered"] == [8]


def test_a_sequential_test_stops_at_the_same_pair(found):
    def first_cell(position):
        return position.legal_actions()[0]

    local = play_sprt("omega", first_cell, "random")
    assert found["sprt"] == [local.to_dict(), local.arena.to_dict()]


def test_errors_and_repeated_deaths_reach_the_caller(found):
    assert found["failures"] == ["ValueError", "WorkerLostError"]


def test_a_ray_started_for_the_user_stays_on_loopback(tmp_path):
    found = run_script(run_isolated, ON_ITS_OWN, tmp_path)
    assert found["results"] == [1, 2]
    assert found["nodes"] == ["127.0.0.1"]
    assert {address.removeprefix("::ffff:") for address in found["listening"]} == {"127.0.0.1"}
    assert any("raylet" in command for command in found["commands"])
    assert not any("dashboard.py" in command for command in found["commands"])
    assert not found["left_open"]


@pytest.mark.parametrize("address", ["127.0.0.1:6379", "127.0.0.1", "auto"])
def test_an_address_with_no_cluster_is_one_line(address):
    command = [sys.executable, "-m", "omega_env", "eval", "greedy", "random", "--ray", address]
    finished = run_isolated(command)
    assert finished.returncode == 2
    [line] = (line for line in finished.stderr.splitlines() if not line.startswith("Compiling"))
    assert f"cannot reach a Ray cluster at {address}" in line
