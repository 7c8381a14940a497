"""Plain threads over slices of a batch.

Kernels release the GIL, so this needs none of numba's thread pools, which can clash with
torch's and with `fork`.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from omega_env.core.errors import whole_number

T = TypeVar("T")

MAX_THREADS = 256


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def checked_threads(threads: int | None) -> int:
    return usable_cores() if threads is None else whole_number("threads", threads, 1, MAX_THREADS)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process id, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="omega-env")


def map_slices(work: Callable[[slice], T], count: int, threads: int, least: int = 1) -> list[T]:
    """Run `work` on equal slices of `range(count)`, each of at least `least` items."""
    parts = max(1, min(threads, count // least))
    if parts == 1:
        return [work(slice(0, count))]
    slices = [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]
    others = [_pool(os.getpid()).submit(work, part) for part in slices[1:]]
    try:
        first = work(slices[0])
    finally:
        wait(others)
    return [first, *(other.result() for other in others)]
