"""A Ray that this package starts itself."""

import json
import sys

import pytest
import ray

from omega_env import InputError
from omega_env.workers.cluster import on_loopback_only
from tests.pipelines.ray_cluster import run_isolated

HANDLERS = """
import json, signal
from omega_env.workers import open_pool
signal.signal(signal.SIGTERM, mine := lambda *_: None)
with open_pool(1, ray="") as pool:
    during = signal.getsignal(signal.SIGTERM)
    results = list(pool.map_unordered(abs, [-1]))
print(json.dumps([results, during is mine, signal.getsignal(signal.SIGTERM) is mine]))
"""
TWO_DECLARED_CARDS = """
import json, os, ray
from omega_env.workers import open_pool
from omega_env.workers.cluster import on_loopback_only
with on_loopback_only():
    ray.init(address="local", num_cpus=2, num_gpus=2, include_dashboard=False)
with open_pool(ray="", gpus=1) as pool:
    print(json.dumps(list(pool.map_unordered(lambda _: os.getpid(), range(3)))))
"""


def printed_by(script):
    done = run_isolated([sys.executable, "-c", script])
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_it_leaves_the_handler_of_sigterm_alone():
    assert printed_by(HANDLERS) == [[1], True, True]


def test_no_process_serves_two_tasks_that_may_have_different_cards():
    assert len(set(printed_by(TWO_DECLARED_CARDS))) == 3


@pytest.mark.parametrize(
    "name",
    ["ray._private.node.Node.start_api_server", "ray._private.ray_constants.ENABLE_RAY_CLUSTER"],
)
def test_a_release_without_one_of_the_private_names_is_refused(name, monkeypatch):
    monkeypatch.delattr(name)
    with pytest.raises(InputError, match="cannot be kept off the network"), on_loopback_only():
        pass


def test_a_release_that_would_take_an_outside_address_is_refused(monkeypatch):
    start_api_server = ray._private.node.Node.start_api_server
    monkeypatch.setattr(ray.util, "get_node_ip_address", lambda: "192.0.2.1")
    with pytest.raises(InputError, match="cannot be kept off the network"), on_loopback_only():
        pass
    assert ray._private.node.Node.start_api_server is start_api_server
