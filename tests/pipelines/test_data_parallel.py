"""Runs the tests in `data_parallel_cases.py`, where the only network is loopback."""

import socket
import sys
from pathlib import Path

import pytest

from tests.pipelines.ray_cluster import refuse_other_networks, run_isolated, run_on_cluster

CASES = Path(__file__).with_name("data_parallel_cases.py")


@pytest.mark.parametrize(
    ("run", "chosen"), [(run_isolated, "not ray"), (run_on_cluster, "ray")], ids=["local", "ray"]
)
def test_data_parallel_training(run, chosen, tmp_path):
    options = ["-q", "--tb=short", "-k", chosen, "--basetemp", tmp_path]
    done = run([sys.executable, "-m", "pytest", CASES, *options], CASES.parents[2], timeout=1200)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_guard_refuses_a_machine_with_another_interface(monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(SystemExit, match="only loopback"):
        refuse_other_networks("gloo")
