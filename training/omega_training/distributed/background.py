"""Tasks that a pool's workers run while this process does something else."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

from omega_env.workers import Pool

Task = TypeVar("Task")
Result = TypeVar("Result")


def _run_numbered(job: tuple[int, Callable[[Task], Result], Task]) -> tuple[int, Result]:
    number, function, task = job
    return number, function(task)


class Background(Generic[Result]):
    """Starts `function` on each task. The pool must do nothing else until this has ended.

    Attributes:
        seconds: How long the tasks took together, once `results` has returned.
    """

    def __init__(
        self, pool: Pool, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> None:
        self.seconds = 0.0
        self._stop = threading.Event()
        jobs = [(number, function, task) for number, task in enumerate(tasks)]
        thread = ThreadPoolExecutor(1, thread_name_prefix="omega-pool")
        self._future = thread.submit(self._collect, pool, jobs)
        thread.shutdown(wait=False)

    def _collect(self, pool: Pool, jobs: list[Any]) -> list[Result]:
        started = time.perf_counter()
        found: dict[int, Result] = dict(pool.map_unordered(_run_numbered, jobs, self._stop))
        self.seconds = time.perf_counter() - started
        return [found[number] for number in sorted(found)]

    def ends_within(self, seconds: float) -> bool:
        """Whether all tasks have finished by then, or one has raised."""
        return bool(wait([self._future], seconds).done)

    def results(self) -> list[Result]:
        """Wait for them, in the order of the tasks, or raise what a task raised."""
        return self._future.result()

    def cancel(self) -> None:
        """Abandon whatever is unfinished, and leave the pool free."""
        self._stop.set()
        wait([self._future])
