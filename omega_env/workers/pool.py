"""Spreads tasks over this machine's cores, or behind the same interface over a Ray cluster.

Each local worker has its own pipe, so a death costs only the task in hand, which is run again.
No stock pool promises that. When a worker is killed, `multiprocessing.Pool` waits for ever, and
`ProcessPoolExecutor` and loky fail every task. Pebble's workers share one channel under one lock,
which a kill at the wrong moment leaves held.
"""

import atexit
import contextlib
import functools
import itertools
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from threading import Event
from typing import Any, Protocol, TypeVar

from numba.core import event

from omega_env._utils.errors import InputError, real_number, whole_number
from omega_env.batching.threads import usable_cores
from omega_env.workers import transport
from omega_env.workers.cluster import open_ray_pool
from omega_env.workers.transport import ATTEMPTS, STOP_SECONDS, WorkerLostError, variables_set

MAX_WORKERS = 4096

_SECONDS_ALONE = 2
#: Before Python 3.13, Windows waits on at most 63 handles. The standard library's pool stops here.
_MOST_ON_OLD_WINDOWS = 61
#: Workers already fill the cores, so their libraries must not start threads as well.
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_SECONDS_TO_LEAVE = 1
_NAME = "omega-env worker"
_UNGUARDED_SCRIPT = 78  # a worker's exit status
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
_STARTING = threading.Lock()  # or one thread could put back the variables that another has set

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


@dataclass
class _Job:
    packed: bytes
    attempts: int = 0


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork would inherit torch's locks
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, name=_NAME, args=(far_end,), daemon=True)
        with _STARTING, variables_set(dict.fromkeys(_THREADS, "1")), _interrupts_held():
            self.process.start()
        far_end.close()
        self._is_up = False
        # A reply, or its death. On Windows, one that dies as it starts leaves its pipe open.
        self.events: list[Any] = [self.pipe, self.process.sentinel]
        atexit.register(self.stop)  # multiprocessing would send SIGTERM, and then wait for ever

    def send(self, job: _Job) -> None:
        """Only to a worker that has said that it is up, or a large job could block for ever."""
        job.attempts += 1
        self._is_up = self._is_up or bool(wait(self.events) and self.receive())
        if self._is_up:
            with contextlib.suppress(OSError):  # a death shows in `receive`
                self.pipe.send_bytes(job.packed)

    def receive(self) -> bytes | None:
        """After one of the `events`: the reply, or None if the worker has died."""
        try:
            return self.pipe.recv_bytes() if self.pipe.poll() else None
        except (EOFError, OSError):
            return None

    def stop(self) -> None:
        atexit.unregister(self.stop)
        self.process.kill()
        self.process.join()
        self.pipe.close()


class ProcessPool:
    """Workers start when there is a task for them, and are kept for later calls."""

    def __init__(self, workers: int) -> None:
        # A new worker imports its parent's script, and must not do that script's work over again.
        is_starting = multiprocessing.parent_process() is None
        if is_starting and multiprocessing.current_process().name == _NAME:
            os._exit(_UNGUARDED_SCRIPT)
        is_limited = sys.platform == "win32" and sys.version_info < (3, 13)
        self.workers = min(workers, _MOST_ON_OLD_WINDOWS) if is_limited else workers
        self._started: list[_Worker] = []
        self._idle: list[_Worker] = []

    def map_unordered(
        self, function: Callable[[Any], Any], tasks: Iterable[Any], stop: Event | None = None
    ) -> Iterator[Any]:
        jobs = (_Job(transport.pack_task(function, task)) for task in tasks)
        busy: dict[_Worker, _Job] = {}
        try:
            self._assign(list(itertools.islice(jobs, self.workers)), busy)
            while busy and not transport.is_set(stop):
                owners = {one: worker for worker in busy for one in worker.events}
                if not (ready := wait(list(owners), STOP_SECONDS)):
                    continue
                worker = owners[ready[0]]
                reply, job = worker.receive(), busy.pop(worker)
                if reply is None:
                    self._replace(worker, job, busy)
                    continue
                self._idle.append(worker)
                result = transport.unpack_result(reply)
                self._assign(list(itertools.islice(jobs, 1)), busy)
                yield result
        finally:
            for worker in busy:  # or their replies would reach the next call
                worker.stop()

    def close(self) -> None:
        """Idle workers get a moment to leave by themselves, and so to end what they started."""
        deadline = time.monotonic() + _SECONDS_TO_LEAVE
        try:
            for worker in self._idle:
                worker.pipe.close()
            for worker in self._idle:
                worker.process.join(max(0, deadline - time.monotonic()))
        finally:
            for worker in self._started:
                worker.stop()

    def _assign(self, jobs: list[_Job], busy: dict[_Worker, _Job]) -> None:
        # Start all before sending to any, since that waits until the worker is up.
        assigned = {self._free_worker(): job for job in jobs}
        busy.update(assigned)
        for worker, job in assigned.items():
            worker.send(job)

    def _free_worker(self) -> _Worker:
        while self._idle:
            if (worker := self._idle.pop()).process.is_alive():
                return worker
        self._started.append(_Worker())
        return self._started[-1]

    def _replace(self, dead: _Worker, job: _Job, busy: dict[_Worker, _Job]) -> None:
        dead.process.join(1)  # for its own exit code, not that of our kill
        dead.stop()
        if dead.process.exitcode == _UNGUARDED_SCRIPT:
            raise InputError(
                "each worker imports your script, which then starts workers again; "
                "put its work under `if __name__ == '__main__':`, or use one worker"
            )
        if job.attempts == ATTEMPTS:
            raise WorkerLostError(
                f"{ATTEMPTS} workers in a row died on one task, "
                f"the last with exit code {dead.process.exitcode}"
            )
        self._assign([job], busy)


@contextlib.contextmanager
def _interrupts_held() -> Iterator[None]:
    """A child inherits the hold, so no signal to stop can hit it while it is still importing."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # its own start would lift the hold
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(pipe: Connection) -> None:
    # A terminal or a scheduler signals the whole group, and the parent needs us to wind up.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Processes that a task starts would inherit SIG_IGN, and could then not be terminated.
    signal.signal(signal.SIGTERM, lambda *_: None)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # To the parent this stays a daemon, ended on exit. But a daemon may start no processes.
    multiprocessing.current_process().daemon = False
    os.dup2(2, 1)  # the parent's output may be JSON
    sys.stdout = sys.stderr
    with contextlib.suppress(EOFError, ConnectionError):
        pipe.send_bytes(b"up")
        while True:
            pipe.send_bytes(transport.run_task(pipe.recv_bytes()))


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class _ThisProcess:
    workers = 1

    def map_unordered(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], stop: Event | None = None
    ) -> Iterator[Result]:
        wanted = itertools.takewhile(lambda _: not transport.is_set(stop), tasks)
        return (function(task) for task in wanted)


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


class LazyPool(contextlib.ExitStack):
    """A pool that is opened only when it is needed, and is then kept until it is closed."""

    def __init__(self, workers: int | None, ray: str | None) -> None:
        super().__init__()
        self._workers, self._ray = checked_workers(workers), ray
        self._may_work_alone = workers is None and ray is None
        self._deadline = time.monotonic() + _SECONDS_ALONE

    @functools.cached_property
    def _pool(self) -> Pool:
        return self.enter_context(open_pool(self._workers, self._ray))

    def _postpone(self, seconds: float) -> None:
        """Time spent compiling says nothing of how long the job is."""
        self._deadline += seconds

    def map_unordered(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Generator[Result, None, None]:
        tasks = iter(tasks)
        next_up = list(itertools.islice(tasks, 2))
        while next_up and self._may_work_alone:
            if len(next_up) > 1 and time.monotonic() >= self._deadline:
                break
            with event.install_timer("numba:compiler_lock", self._postpone):
                result = function(next_up.pop(0))
            yield result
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


def map_tasks(
    function: Callable[[Task], Result], tasks: Iterable[Task], workers: int | None, ray: str | None
) -> Generator[Result, None, None]:
    """`map_unordered` on a pool that is opened only if it is needed, and closed with the generator.

    With neither `workers` nor `ray`, this process works alone for the first two seconds, since
    many a job is over sooner than workers could start.
    """
    with LazyPool(workers, ray) as pool:
        yield from pool.map_unordered(function, tasks)
