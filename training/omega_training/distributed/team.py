"""This process and a pool's workers as one group: gathering it, and telling why it broke."""

import contextlib
import functools
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Generic, TypeVar

from torch import distributed

from omega_env._utils.errors import InputError
from omega_env.workers import Pool, WorkerLostError
from omega_training.distributed.group import (
    PATIENCE,
    Group,
    GroupBrokenError,
    Meeting,
    open_meeting,
)

_LOST = (
    "a worker has died or stopped answering, so the run has ended; "
    "go on with --resume, and any number of workers"
)
_POLL_SECONDS = 0.02
_SECONDS_TO_EXPLAIN = 10  # a worker's own error arrives a little after its connections close
_SECONDS_TO_LEAVE = 2

Work = Callable[[Group, Any], None]
Task = TypeVar("Task")
Result = TypeVar("Result")


def _run_numbered(job: tuple[int, Callable[[Task], Result], Task]) -> tuple[int, Result]:
    number, function, task = job
    return number, function(task)


class Background(Generic[Result]):
    """Starts `function` on each task. The pool must do nothing else until this has ended."""

    def __init__(
        self, pool: Pool, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> None:
        self.seconds = 0.0  # that the tasks took together, once they have ended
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


def _take_part(meeting: Meeting, size: int, work: Work, job: tuple[int, Any]) -> None:
    (rank, task), store = job, meeting.store()
    if store.add(f"starts/{rank}", 1) > 1:  # a pool starts a dead worker's task again
        raise WorkerLostError(_LOST)
    store.add("present", 1)
    store.wait(["complete"], 2 * PATIENCE)
    with contextlib.suppress(GroupBrokenError):  # which is also how the leader says goodbye
        group = Group(store, rank, size, meeting.own_host())
        with contextlib.closing(group):
            work(group, task)


def check_possible(ray: str | None) -> None:
    """Raise `InputError` if no team can be formed here."""
    if not (distributed.is_available() and distributed.is_gloo_available()):
        raise InputError("this build of torch has no torch.distributed with gloo; use one worker")
    if ray is not None and "://" in ray:
        raise InputError(
            "this process is itself one of the workers, so it cannot be a ray:// client; "
            "run the command on a node of the cluster, with --ray auto"
        )


class Team:
    """This process as rank 0, and a worker that runs `work(group, task)` for each task."""

    def __init__(self, pool: Pool, on_ray: bool, work: Work, tasks: Sequence[Any]) -> None:
        size = 1 + len(tasks)
        with contextlib.ExitStack() as stack:
            meeting, store = stack.enter_context(open_meeting(on_ray))
            take_part = functools.partial(_take_part, meeting, size, work)
            self._workers = Background(pool, take_part, list(enumerate(tasks, 1)))
            stack.callback(self._workers.cancel)
            self._await(store, size)
            with self.explained():
                self.group = Group(store, 0, size, meeting.own_host())
            self._open = stack.pop_all()

    def _await(self, store: "distributed.Store", size: int) -> None:
        """Here, and not inside gloo, which would notice neither a worker's error nor Ctrl-C."""
        deadline = time.monotonic() + PATIENCE.total_seconds()
        while (present := 1 + store.add("present", 0)) < size:
            if self._workers.ends_within(_POLL_SECONDS):
                self._workers.results()
            if time.monotonic() > deadline:
                raise WorkerLostError(
                    f"only {present} of {size} workers started within {PATIENCE.seconds} s; "
                    "they must all run at once, so lower --workers or free some cores"
                )
        store.set("complete", "")

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """If the group breaks in here, raise the error that a worker met, or `WorkerLostError`."""
        try:
            yield
        except GroupBrokenError as error:
            if self._workers.ends_within(_SECONDS_TO_EXPLAIN):
                self._workers.results()
            raise WorkerLostError(_LOST) from error

    def close(self) -> None:
        with self._open:
            self.group.close()
            self._workers.ends_within(_SECONDS_TO_LEAVE)
