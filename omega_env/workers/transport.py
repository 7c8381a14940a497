"""How a task travels to a worker and its result or error comes back, in every kind of pool."""

import contextlib
import functools
import os
import pickle
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import cloudpickle

from omega_env._utils.errors import InputError
from omega_env._utils.registry import Registrations

ATTEMPTS = 3  # how often a task is started before its workers' deaths are blamed on it
STOP_SECONDS = 0.1  # how long a pool waits for a result before it looks whether it is to stop


class WorkerLostError(ChildProcessError):
    """A task could not be finished, because its workers kept dying."""


class _WorkerTracebackError(Exception):
    """Where an error arose in a worker, which Python shows as the error's cause."""


@contextlib.contextmanager
def variables_set(values: Mapping[str, str]) -> Iterator[None]:
    """For the processes that start in here to inherit. No other variable is touched."""
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values.keys() - before.keys():
            os.environ.pop(name, None)
        os.environ.update(before)


def is_set(stop: threading.Event | None) -> bool:
    return stop is not None and stop.is_set()


def pickled(value: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"this cannot be sent to a worker ({error}); use one worker") from error


def pack_task(function: Callable[[Any], Any], task: Any) -> bytes:
    """The task is a pickle of its own, since it may name what the worker has yet to register."""
    return pickle.dumps((pickled(Registrations.here()), pickled((function, task))))


@functools.lru_cache(maxsize=1)
def _take_up(registrations: bytes) -> None:
    pickle.loads(registrations).take_up()


def run_task(packed: bytes) -> bytes:
    """The reply holds the result and None, or else a traceback and its error."""
    try:
        registrations, work = pickle.loads(packed)
        _take_up(registrations)
        function, task = pickle.loads(work)
        reply: bytes = cloudpickle.dumps((function(task), None))
    except BaseException as error:  # even SystemExit, which the caller would get with one worker
        reply = cloudpickle.dumps(("".join(traceback.format_exception(error)), _portable(error)))
    return reply


def unpack_result(reply: bytes) -> Any:
    result, error = pickle.loads(reply)
    if error is not None:
        raise error from _WorkerTracebackError(f"in a worker:\n{result}")
    return result


def _portable(error: BaseException) -> Any:
    """The error, or a stand-in if it would not survive pickling."""
    try:
        return pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(f"{type(error).__name__}: {error}")
