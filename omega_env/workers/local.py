"""A pool of processes on this machine.

Each worker has a pipe of its own, so a death costs only the task in hand, which is run again.
No stock pool promises that. When a worker is killed, `multiprocessing.Pool` waits for ever, and
`ProcessPoolExecutor` and loky fail every task. Pebble's workers share one channel under one lock,
which a kill at the wrong moment leaves held.
"""

import atexit
import contextlib
import itertools
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from threading import Event
from typing import Any

from omega_env._utils.errors import InputError
from omega_env.workers import transport
from omega_env.workers.transport import ATTEMPTS, STOP_SECONDS, WorkerLostError, variables_set

#: Before Python 3.13, Windows waits on at most 63 handles. The standard library's pool stops here.
_MOST_ON_OLD_WINDOWS = 61
#: Workers already fill the cores, so their libraries must not start threads as well.
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_SECONDS_TO_LEAVE = 1
_NAME = "omega-env worker"
_UNGUARDED_SCRIPT = 78  # a worker's exit status
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM
_STARTING = threading.Lock()  # or one thread could put back the variables that another has set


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
                owners = {event: worker for worker in busy for event in worker.events}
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
