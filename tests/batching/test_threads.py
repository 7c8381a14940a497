import os
import threading

import pytest

from omega_env.batching.threads import map_slices, per_thread, usable_cores


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("count", [1, 19, 20, 103])
def test_the_slices_cover_everything_once_and_in_order(count, threads):
    parts = map_slices(lambda part: range(count)[part], count, threads, least=10)
    assert [item for part in parts for item in part] == list(range(count))
    assert min(map(len, parts)) >= min(count, 10)


def test_a_thread_that_is_held_up_leaves_the_other_slices_to_the_rest():
    last_is_done = threading.Event()

    def work(part):
        if part.stop == 10:
            last_is_done.set()
        return part.start > 0 or last_is_done.wait(timeout=30), threading.get_ident()

    finished, workers = zip(*map_slices(work, 10, threads=2, least=1), strict=True)
    assert all(finished)
    assert workers.count(workers[0]) == 1


def test_an_error_in_another_thread_reaches_the_caller():
    caller, both = threading.get_ident(), threading.Barrier(2, timeout=30)

    def work(part):
        both.wait()
        if threading.get_ident() != caller:
            raise KeyError("elsewhere")

    with pytest.raises(KeyError, match="elsewhere"):
        map_slices(work, 2, threads=2, least=1)


def test_each_thread_keeps_its_own_working_memory():
    memory, both = per_thread(bytearray), threading.Barrier(2, timeout=30)

    def work(part):
        both.wait()
        assert memory(8) is memory(8)
        return memory(8)

    one, other = map_slices(work, 2, threads=2, least=1)
    assert one is not other


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_the_usable_cores_keep_within_a_containers_quota(files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    monkeypatch.setattr("omega_env.batching.threads._CGROUP", tmp_path)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert usable_cores() == cores
