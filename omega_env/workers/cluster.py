"""A pool on a Ray cluster."""

import contextlib
import ipaddress
import itertools
import logging
import signal
import socket
import urllib.parse
from collections.abc import Callable, Iterable, Iterator
from threading import Event
from types import ModuleType
from typing import Any

from omega_env._utils.errors import InputError, import_extra
from omega_env.batching.threads import usable_cores
from omega_env.workers import transport
from omega_env.workers.transport import ATTEMPTS, STOP_SECONDS, WorkerLostError, variables_set

_CONNECT_SECONDS = 10


def _run_without_gpus(packed: bytes) -> bytes:
    """Ray hides other GPUs only from a task that has reserved one."""
    with variables_set({"CUDA_VISIBLE_DEVICES": "-1"}):
        return transport.run_task(packed)


class RayPool:
    def __init__(self, ray: ModuleType, workers: int | None, gpus: float = 0) -> None:
        resources = ray.cluster_resources()
        room = resources.get("CPU", 1)
        if gpus:
            if resources.get("GPU", 0) < gpus:  # Ray would wait for one for ever
                raise InputError(
                    f"a task needs {gpus:g} of a GPU, and the Ray cluster has "
                    f"{resources.get('GPU', 0):g}; use the CPU, or add a node with a GPU"
                )
            room = min(room, resources["GPU"] / gpus)
        self.workers = workers or max(1, int(room))
        self._ray = ray
        # A process keeps the first card that it uses, whichever its next task has reserved. So it
        # serves one task where a node has several cards, and elsewhere any number, which is 0.
        has_choice = gpus and any(node["Resources"].get("GPU", 0) > 1 for node in ray.nodes())
        calls = 1 if has_choice else 0
        # Ray gives a task as many math threads as CPUs, and itself retries one whose worker dies.
        remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=ATTEMPTS - 1, max_calls=calls)
        self._run = remote(transport.run_task if gpus else _run_without_gpus)

    def map_unordered(
        self, function: Callable[[Any], Any], tasks: Iterable[Any], stop: Event | None = None
    ) -> Iterator[Any]:
        ray = self._ray
        started = (self._run.remote(transport.pack_task(function, task)) for task in tasks)
        running = list(itertools.islice(started, self.workers))
        try:
            while running and not transport.is_set(stop):
                finished, running = ray.wait(running, timeout=STOP_SECONDS)
                if finished:
                    result = transport.unpack_result(self._reply_of(finished[0]))
                    running += itertools.islice(started, 1)
                    yield result
        finally:
            for abandoned in running if ray.is_initialized() else ():
                ray.cancel(abandoned, force=True)

    def _reply_of(self, finished: Any) -> Any:
        try:
            return self._ray.get(finished)
        except self._ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise WorkerLostError(f"Ray could not finish a task: {cause}") from error


@contextlib.contextmanager
def open_ray_pool(address: str, workers: int | None, gpus: float) -> Iterator[RayPool]:
    """A connection that the caller has already made is used as it is, and left open."""
    ray = import_extra("ray", "ray")
    if ray.is_initialized():
        yield RayPool(ray, workers, gpus)
        return
    try:
        with _sigterm_handler_kept():
            if address in ("", "local"):
                quiet = {"include_dashboard": False, "logging_level": logging.ERROR}
                with on_loopback_only():
                    ray.init(address="local", num_cpus=workers or usable_cores(), **quiet)
            else:
                _connect(ray, address)
        yield RayPool(ray, workers, gpus)
    finally:
        ray.shutdown()


@contextlib.contextmanager
def _sigterm_handler_kept() -> Iterator[None]:
    """`ray.init` installs its own, which exits at once, before a run can save."""
    number = getattr(signal, "SIGBREAK", signal.SIGTERM)  # Ray's choice on Windows
    handler = signal.getsignal(number)
    try:
        yield
    finally:
        if handler is not None and signal.getsignal(number) is not handler:
            signal.signal(number, handler)


@contextlib.contextmanager
def on_loopback_only() -> Iterator[None]:
    """Make the Ray nodes that start in here use 127.0.0.1 and contact nothing else.

    Ray has no public switch for this. Given 127.0.0.1, it swaps in the machine's outside address
    unless clusters are disabled, which it reads on import. And with the dashboard and usage
    statistics off, it still starts an API server that asks cloud metadata services where it is.
    A release of Ray that cannot be kept on loopback raises `InputError` before anything starts.
    """
    ray = import_extra("ray", "ray")
    settings = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with variables_set(settings), contextlib.ExitStack() as undo:
        try:
            for owner, name, value in [
                (ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),
                (ray._private.node.Node, "start_api_server", lambda *_, **__: None),
            ]:
                undo.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, value)
            is_local = ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback
        except (AttributeError, ValueError):
            is_local = False
        if not is_local:
            raise InputError(
                f"Ray {ray.__version__} cannot be kept off the network; start a cluster yourself "
                "and give its address, or leave Ray out to use this machine's cores"
            )
        yield


def _connect(ray: ModuleType, address: str) -> None:
    try:
        if address != "auto":  # Ray would spend minutes retrying one at which nothing listens
            parts = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
            if not parts.hostname or not parts.port:
                raise ValueError("an address is HOST:PORT, ray://HOST:PORT or auto")
            socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
        ray.init(address=address, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot reach a Ray cluster at {address}: {error}") from error
