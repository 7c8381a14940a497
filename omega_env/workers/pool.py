"""Spreads tasks over this machine's cores or over a Ray cluster, behind one interface."""

import contextlib
import functools
import itertools
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from threading import Event
from typing import Protocol, TypeVar

from omega_env._utils.errors import InputError, real_number, whole_number
from omega_env.batching.threads import usable_cores
from omega_env.workers.cluster import open_ray_pool
from omega_env.workers.local import ProcessPool
from omega_env.workers.transport import is_set

MAX_WORKERS = 4096

_SECONDS_ALONE = 2

Task = TypeVar("Task")
Result = TypeVar("Result")


class Pool(Protocol):
    """Runs a function on many tasks. `workers` says how many run at once."""

    workers: int

    def map_unordered(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], stop: Event | None = None
    ) -> Iterator[Result]:
        """Each task's result, exactly once, as it finishes.

        A task is drawn from `tasks` only when a worker is free for it. One whose worker dies is
        run again, so it must be safe to repeat. What `function` raises is raised here.
        Once another thread sets `stop`, the workers' tasks are abandoned and the results end.
        """


class _ThisProcess:
    workers = 1

    def map_unordered(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], stop: Event | None = None
    ) -> Iterator[Result]:
        return (function(task) for task in itertools.takewhile(lambda _: not is_set(stop), tasks))


def checked_workers(workers: int | None) -> int | None:
    return None if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)


@contextlib.contextmanager
def open_pool(
    workers: int | None = None, ray: str | None = None, *, gpus: float = 0
) -> Iterator[Pool]:
    """A pool for the length of a `with` block. Its workers know what has been registered here.

    `workers` tasks run at once: up to 4,096, and by default one for each core. Without Ray, a
    single worker is this process. `ray` is a cluster's address, or "" to start one here. There each
    task reserves the share `gpus` of a GPU, and one that reserves none sees none.
    """
    workers, gpus = checked_workers(workers), real_number("gpus", gpus, 0, 1)
    if ray is not None:
        if not isinstance(ray, str):
            raise InputError(f"ray must be a cluster's address, or '' to start one, not {ray!r}")
        with open_ray_pool(ray.strip(), workers, gpus) as pool:
            yield pool
    elif (count := workers or usable_cores()) == 1:
        yield _ThisProcess()
    else:
        with contextlib.closing(ProcessPool(count)) as processes:
            yield processes


class LazyPool:
    """A pool that is opened only when it is needed, and is then kept until `close`."""

    def __init__(self, workers: int | None, ray: str | None) -> None:
        self._workers, self._ray = checked_workers(workers), ray
        self._may_work_alone = workers is None and ray is None
        self._deadline = time.monotonic() + _SECONDS_ALONE
        self._stack = contextlib.ExitStack()

    @functools.cached_property
    def _pool(self) -> Pool:
        return self._stack.enter_context(open_pool(self._workers, self._ray))

    def map_unordered(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Generator[Result, None, None]:
        tasks = iter(tasks)
        next_up = list(itertools.islice(tasks, 2))
        while next_up and self._may_work_alone:
            if len(next_up) > 1 and time.monotonic() >= self._deadline:
                break
            yield function(next_up.pop(0))
            next_up += itertools.islice(tasks, 1)
        if next_up:
            yield from self._pool.map_unordered(function, itertools.chain(next_up, tasks))

    def map_in_order(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Generator[Result, None, None]:
        early: dict[int, Result] = {}
        due = 0
        numbered = self.map_unordered(lambda task: (task[0], function(task[1])), enumerate(tasks))
        with contextlib.closing(numbered):
            for number, result in numbered:
                early[number] = result
                while due in early:
                    yield early.pop(due)
                    due += 1

    def close(self) -> None:
        self._stack.close()


def map_tasks(
    function: Callable[[Task], Result], tasks: Iterable[Task], workers: int | None, ray: str | None
) -> Generator[Result, None, None]:
    """`map_unordered` on a pool that is opened only if it is needed, and closed with the generator.

    With neither `workers` nor `ray`, this process works alone for the first two seconds, since
    many a job is over sooner than workers could start.
    """
    with contextlib.closing(LazyPool(workers, ray)) as pool:
        yield from pool.map_unordered(function, tasks)
