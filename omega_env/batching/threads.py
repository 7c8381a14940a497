"""Plain threads over slices of a batch.

Kernels release the GIL, so this needs none of numba's thread pools, which can clash with
torch's and with `fork`.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from omega_env.errors import whole_number

T = TypeVar("T")

MAX_THREADS = 256


def usable_cores() -> int:
    """Within the process's affinity, a container's CPU quota, and Windows' limit on handles."""
    import joblib  # slow to import, and most batches are too small for threads

    return int(joblib.cpu_count())


@functools.cache
def _default_threads(process: int) -> int:
    """Counted once in each process, since that reads files."""
    return min(usable_cores(), MAX_THREADS)


def checked_threads(threads: int | None) -> int | None:
    """None stands for the usable cores of whichever process does the work."""
    return None if threads is None else whole_number("threads", threads, 1, MAX_THREADS)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process id, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="omega-env")


def map_slices(work: Callable[[slice], T], count: int, threads: int | None, least: int) -> list[T]:
    """Run `work` on slices of `range(count)`, of at least `least` items, and list the results.

    Threads take the slices as they come free, so a busy core holds up no other.
    """
    parts = count // least
    threads = 1 if parts < 2 else threads or _default_threads(os.getpid())
    if threads == 1:
        return [work(slice(0, count))]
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
