import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import types

import pytest

from omega_env import InputError, MissingExtraError, registry
from omega_env.arena import WorkerLostError, open_pool
from omega_env.workers import local as pool_local
from omega_env.workers.tasks import ATTEMPTS


@pytest.fixture(scope="module")
def pool():
    with open_pool(2) as opened:
        yield opened


def test_one_worker_is_this_process():
    with open_pool(1) as alone:
        assert list(alone.map_unordered(lambda _: os.getpid(), [0])) == [os.getpid()]


def test_each_result_comes_once_and_tasks_are_drawn_as_workers_come_free(pool):
    drawn, results = [], []
    for result in pool.map_unordered(abs, (drawn.append(n) or -n for n in range(30))):
        results.append(result)
        assert len(drawn) <= len(results) + pool.workers
    assert sorted(results) == list(range(30))


def test_workers_have_one_math_thread_and_ignore_ctrl_c(pool):
    def interrupt_self(_):
        os.kill(os.getpid(), signal.SIGINT)
        return os.getpid(), os.environ["OPENBLAS_NUM_THREADS"]

    [(process, threads)] = pool.map_unordered(interrupt_self, [0])
    assert process != os.getpid()
    assert threads == "1"


def test_workers_know_what_was_imported_and_registered_here(pool, monkeypatch):
    monkeypatch.setattr(registry, "_imported", ["colorsys"])
    monkeypatch.setattr(registry, "_outsiders", [])
    monkeypatch.setitem(registry._entries, "toy", {})
    registry.Registry("toy", "register_toy").add("double", lambda number: 2 * number)

    def use(number):
        double = registry.Registry("toy", "register_toy")["double"]
        return double(number), registry.Registrations.here().modules

    assert list(pool.map_unordered(use, [4])) == [(8, ["colorsys"])]


def test_a_worker_may_still_import_the_module_that_registered_what_it_was_sent(monkeypatch):
    monkeypatch.setattr(registry, "_outsiders", [])
    monkeypatch.setitem(registry._entries, "toy", {})
    registry.Registrations([], {("toy", "size"): len}).take_up()
    toys = registry.Registry("toy", "register_toy")
    toys.add("size", len)
    with pytest.raises(InputError, match="already registered"):
        toys.add("size", max)


def test_an_error_keeps_its_type_and_leaves_the_pool_usable(pool):
    with pytest.raises(ValueError, match="invalid literal"):
        list(pool.map_unordered(int, ["x"]))
    with pytest.raises(SystemExit, match="3"):
        list(pool.map_unordered(sys.exit, [3]))
    with pytest.raises(InputError, match="cannot be sent to a worker"):
        list(pool.map_unordered(str, [threading.Lock()]))
    assert list(pool.map_unordered(int, ["4"])) == [4]


def test_an_abandoned_call_leaks_nothing_into_the_next(pool):
    assert next(pool.map_unordered(str, itertools.repeat("old"))) == "old"
    assert list(pool.map_unordered(str, ["new"])) == ["new"]


def test_another_thread_can_stop_the_tasks_in_hand(pool):
    stop = threading.Event()
    threading.Timer(0.2, stop.set).start()
    assert list(pool.map_unordered(time.sleep, [1000], stop)) == []
    with open_pool(1) as alone:
        assert list(alone.map_unordered(abs, itertools.count(), stop)) == []


def test_a_task_that_kills_every_worker_is_given_up(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(pool_local, "ATTEMPTS", ATTEMPTS - 1)  # workers are slow to start

    def die(folder):
        (folder / str(os.getpid())).touch()
        os._exit(7)

    with pytest.raises(WorkerLostError, match="exit code 7"):
        list(pool.map_unordered(die, [tmp_path]))
    assert len(list(tmp_path.iterdir())) == ATTEMPTS - 1


def test_a_busy_worker_dies_with_its_parent():
    script = """
import os, signal, time
from omega_env.arena import open_pool
def orphan_self(_):
    os.kill(os.getppid(), signal.SIGKILL)
    time.sleep(200)
with open_pool(2) as pool:
    list(pool.map_unordered(orphan_self, [0]))
"""
    # This returns only once the worker, too, has let go of the output pipes.
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=100)
    assert finished.returncode == -signal.SIGKILL


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    for version, workers in [((3, 12), 61), ((3, 13), 128)]:
        windows = types.SimpleNamespace(platform="win32", version_info=version)
        monkeypatch.setattr(pool_local, "sys", windows)
        assert pool_local.ProcessPool(128).workers == workers


def test_ray_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(MissingExtraError, match=r"\[ray\]"), open_pool(ray=""):
        pass
