import itertools
import os
import signal
import subprocess
import sys
import threading
import time
import types

import pytest

from omega_env import InputError, MissingExtraError
from omega_env._utils import registry
from omega_env.arena import WorkerLostError, open_pool
from omega_env.workers import pool as pool_local
from omega_env.workers.transport import ATTEMPTS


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


def test_workers_have_one_math_thread_and_leave_signals_to_their_parent(pool):
    def interrupt_self(_):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGTERM)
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
    with pytest.raises(ValueError, match="invalid literal") as raised:
        list(pool.map_unordered(int, ["x"]))
    assert "in run_task" in str(raised.value.__cause__)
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
import multiprocessing, os, signal, time
from omega_env.arena import open_pool
def orphan_self(_):
    os.kill(multiprocessing.parent_process().pid, signal.SIGTERM)
    time.sleep(200)
with open_pool(2) as pool:
    list(pool.map_unordered(orphan_self, [0]))
"""
    # This returns only once the worker, too, has let go of the output pipes.
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=100)
    assert abs(finished.returncode) == signal.SIGTERM


def test_a_task_can_terminate_a_process_that_it_starts(pool):
    def start_and_end(_):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(200)"])
        child.terminate()
        return child.wait(timeout=60)

    assert list(pool.map_unordered(start_and_end, [0])) != [0]


def test_a_program_ends_though_it_leaves_a_pool_open():
    script = """
from omega_env.workers import open_pool
left_open = open_pool(2)
print(list(left_open.__enter__().map_unordered(abs, [-1])))
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=100)
    assert (finished.returncode, finished.stdout.split()) == (0, [b"[1]"])


def test_a_script_without_a_main_guard_is_told_so_and_does_its_work_once(tmp_path):
    (tmp_path / "mine.py").write_text("""
from omega_env.workers import open_pool
with open_pool(2) as pool:
    print("working")
    list(pool.map_unordered(len, [bytes(2**22)]))  # more than a pipe holds
""")
    command = sys.executable, tmp_path / "mine.py"
    done = subprocess.run(command, capture_output=True, text=True, timeout=100)
    assert (done.stdout + done.stderr).count("working\n") == done.stderr.count("Traceback") == 1
    assert "if __name__ == '__main__':" in done.stderr.splitlines()[-1]


def test_starting_workers_from_two_threads_leaves_the_environment_as_it_was(monkeypatch):
    def start_worker():
        pool_local._Worker().stop()

    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    before, threads = dict(os.environ), [threading.Thread(target=start_worker) for _ in range(4)]
    for thread in threads:
        thread.start()
    while any(thread.is_alive() for thread in threads):
        assert "PATH" in os.environ
    assert dict(os.environ) == before


def test_windows_gets_no_more_workers_than_it_can_wait_for(monkeypatch):
    for version, workers in [((3, 12), 61), ((3, 13), 128)]:
        windows = types.SimpleNamespace(platform="win32", version_info=version)
        monkeypatch.setattr(pool_local, "sys", windows)
        assert pool_local.ProcessPool(128).workers == workers


def test_ray_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(MissingExtraError, match=r"\[ray\]"), open_pool(ray=""):
        pass
