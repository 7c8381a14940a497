"""Spreads tasks over this machine's cores or over a Ray cluster, behind one interface."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol, TypeVar

from omega_env.batching.threads import usable_cores
from omega_env.errors import InputError, whole_number
from omega_env.workers.cluster import open_ray_pool
from omega_env.workers.local import ProcessPool
from omega_env.workers.tasks import WorkerLostError

__all__ = ["Pool", "WorkerLostError", "open_pool"]

MAX_WORKERS = 4096

Task = TypeVar("Task")
Result = TypeVar("Result")


class Pool(Protocol):
    workers: int

    def map_unordered(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        """Each task's result, exactly once, as it finishes.

        A task is drawn from `tasks` only when a worker is free for it. One whose worker dies is
        run again, so it must be safe to repeat. What `function` raises is raised here.
        """


class _ThisProcess:
    workers = 1

    def map_unordered(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Iterator[Result]:
        return (function(task) for task in tasks)


def checked_workers(workers: int | None) -> int | None:
    return None if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)


@contextlib.contextmanager
def open_pool(workers: int | None = None, ray: str | None = None) -> Iterator[Pool]:
    """A pool of `workers`, by default one for each core. A single worker is this process.

    `ray` is a cluster's address, or "" to start Ray on this machine.
    """
    workers = checked_workers(workers)
    if ray is not None:
        if not isinstance(ray, str):
            raise InputError(f"ray must be a cluster's address, or '' to start one, not {ray!r}")
        with open_ray_pool(ray.strip(), workers) as pool:
            yield pool
    elif (count := workers or usable_cores()) == 1:
        yield _ThisProcess()
    else:
        with contextlib.closing(ProcessPool(count)) as processes:
            yield processes
