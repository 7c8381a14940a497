"""Plain threads over slices of a batch.

Kernels release the GIL, so this needs none of numba's thread pools, which can clash with
torch's and with `fork`.
"""

import contextlib
import functools
import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

MAX_THREADS = 256

_CGROUP = Path("/sys/fs/cgroup")
_QUOTA_FILES = ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]  # version 2, and 1
_KEPT_BY_A_THREAD = 16


def usable_cores() -> int:
    """Within the process's affinity and a container's CPU quota."""
    affinity = getattr(os, "sched_getaffinity", None)  # only Linux has it
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    for files in _QUOTA_FILES:
        with contextlib.suppress(OSError, ValueError):  # no such file, or a quota of "max"
            words = " ".join((_CGROUP / file).read_text() for file in files).split()
            quota, period = map(int, words)
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores


@functools.cache
def _default_threads(process: int) -> int:
    """Counted once in each process, since that reads files."""
    return min(usable_cores(), MAX_THREADS)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process id, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="omega-env")


def per_thread(make: Callable[..., T]) -> Callable[..., T]:
    """`make`, cached for each thread apart, so that no two threads share working memory."""
    local = threading.local()

    def cached(*arguments: object) -> T:
        if not hasattr(local, "make"):
            local.make = functools.lru_cache(_KEPT_BY_A_THREAD)(make)
        made: T = local.make(*arguments)
        return made

    return cached


def map_slices(work: Callable[[slice], T], count: int, threads: int | None, least: int) -> list[T]:
    """Run `work` on slices of `range(count)`, of at least `least` items, and list the results.

    Threads take the slices as they come free, so a busy core holds up no other.
    """
    parts = count // least
    threads = 1 if parts < 2 else threads or _default_threads(os.getpid())
    if threads == 1:
        return [work(slice(0, count))]
    if parts > threads:
        parts -= parts % threads  # or some would sit out the last round
    pending = iter(range(parts))
    results: dict[int, T] = {}

    def drain() -> None:
        for part in pending:
            results[part] = work(slice(count * part // parts, count * (part + 1) // parts))

    others = [_pool(os.getpid()).submit(drain) for _ in range(min(threads, parts) - 1)]
    try:
        drain()
    finally:
        wait(others)
    for other in others:
        other.result()
    return [results[part] for part in range(parts)]
