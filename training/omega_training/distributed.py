"""Workers beside the learner: tasks in the background, and teams that share gradients by gloo."""

import contextlib
import functools
import json
import logging
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import safetensors.torch
import torch
from torch import Tensor, distributed, nn

from omega_env._utils.errors import InputError, import_extra
from omega_env.workers import Pool, WorkerLostError

#: How long one process may keep the others waiting before it counts as lost.
PATIENCE = timedelta(minutes=5)

_EVALUATION_TIME = timedelta(days=30)  # between iterations, rank 0 takes as long as it needs
_UNUSED = torch.tensor(-0.0)
_SETTINGS = "/settings"  # no name in a state_dict
_LOST = "a worker has died or stopped answering; go on with --resume, and any number of workers"
_POLL_SECONDS = 0.02
_SECONDS_TO_EXPLAIN = 10  # a worker's own error arrives a little after its connections close
_SECONDS_TO_LEAVE = 2

Work = Callable[["Group", Any], None]
Result = TypeVar("Result")

_log = logging.getLogger(__name__)


class GroupBrokenError(ConnectionError):
    """Another process of the group has left it, or does not answer."""


@contextlib.contextmanager
def _unbroken() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise GroupBrokenError(str(error)) from error


class Group:
    """One process's end. All must call the same methods in the same order.

    It is not torch's default group, so a program's own use of torch.distributed is left alone.
    It finds the others' addresses in `store`, and listens on `host` alone. Rank 0 leads.
    """

    def __init__(self, store: "distributed.Store", rank: int, size: int, host: str) -> None:
        self.rank, self.size = rank, size
        # By default gloo listens on whatever the host's name resolves to. The public switch
        # names an interface, and not an address.
        gloo: Any = distributed.ProcessGroupGloo  # its stubs lack the options and the collectives
        options = gloo._Options()
        options._devices = [gloo.create_device(hostname=host)]
        options._timeout, options._threads = PATIENCE, 1
        with _unbroken():
            self._gloo = gloo(store, rank, size, options)

    def add_up(self, tensor: Tensor) -> None:
        """Replace a tensor on the CPU by the sum of everyone's."""
        with _unbroken():
            self._gloo.allreduce([tensor]).wait()

    def average(self, tensor: Tensor) -> None:
        self.add_up(tensor)
        tensor.div_(self.size)

    def from_leader(self, *numbers: int) -> list[int]:
        """The numbers that rank 0 gives. The others give as many, of any value."""
        return self.broadcast(torch.tensor(numbers)).tolist()

    def broadcast(self, tensor: Tensor) -> Tensor:
        options = distributed.BroadcastOptions()
        options.timeout = _EVALUATION_TIME if self.rank else PATIENCE
        with _unbroken():
            self._gloo.broadcast([tensor], options).wait()
        return tensor

    def to_leader(self, tensors: dict[str, Tensor]) -> list[dict[str, Tensor]]:
        """On rank 0, everyone's tensors in the order of their ranks."""
        parts = [tensors]
        with _unbroken():
            if self.rank:
                packed = _packed(tensors)
                self._gloo.send([torch.tensor([len(packed)])], 0, 0).wait()
                self._gloo.send([packed], 0, 0).wait()
            else:
                for rank in range(1, self.size):
                    self._gloo.recv([length := torch.tensor([0])], rank, 0).wait()
                    packed = torch.empty(int(length), dtype=torch.uint8)
                    self._gloo.recv([packed], rank, 0).wait()
                    parts.append(_unpacked(packed))
        return parts

    def close(self) -> None:
        """Leave. Whoever waits for this process then gets a `GroupBrokenError`."""
        vars(self).pop("_gloo", None)


def _packed(tensors: dict[str, Tensor]) -> Tensor:
    """Copies, since safetensors takes neither tied weights nor other layouts."""
    layout = torch.contiguous_format
    copies = {name: one.to("cpu", copy=True, memory_format=layout) for name, one in tensors.items()}
    return torch.frombuffer(bytearray(safetensors.torch.save(copies)), dtype=torch.uint8)


def _unpacked(packed: Tensor) -> dict[str, Tensor]:
    return safetensors.torch.load(packed.numpy().tobytes())


class Gradients:
    """Averages the gradients of these parameters over a group, in one message of `bytes`.

    A parameter that no rank has used keeps no gradient, so that the optimiser leaves it alone as
    it does in one process. A rank sends -0.0 for it, which any other number added to it changes.
    """

    def __init__(self, parameters: Iterable[Tensor], group: Group) -> None:
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        sizes = [parameter.numel() for parameter in trained]
        self._group, self._message = group, torch.empty(sum(sizes))
        pairs = zip(trained, self._message.split(sizes), strict=True)
        self._views = {parameter: part.view(parameter.shape) for parameter, part in pairs}
        self.bytes = self._message.nbytes
        self.seconds = 0.0  # so far, with the waits for slower processes

    def average(self) -> None:
        started = time.perf_counter()
        for parameter, view in self._views.items():
            view.copy_(_UNUSED if parameter.grad is None else parameter.grad)
        self._group.average(self._message)
        for parameter, view in self._views.items():
            is_used = view.any() or not view.signbit().all()
            parameter.grad = torch.empty_like(parameter).copy_(view) if is_used else None
        self.seconds += time.perf_counter() - started


class Meeting(NamedTuple):
    """Where the processes find each other: in a file on one machine, or on Ray at a host's port."""

    place: str
    port: int | None = None

    def store(self, **options: Any) -> "distributed.Store":
        if self.port is None:
            return distributed.FileStore(self.place)
        options |= {"timeout": PATIENCE, "use_libuv": False}  # Windows' builds lack libuv
        return distributed.TCPStore(self.place, self.port, **options)

    def own_host(self) -> str:
        return "127.0.0.1" if self.port is None else _ray_host()


def _ray_host() -> str:
    """The address at which Ray itself reaches this node."""
    return str(import_extra("ray", "ray").util.get_node_ip_address())


@contextlib.contextmanager
def open_meeting(on_ray: bool) -> Iterator[tuple[Meeting, "distributed.Store"]]:
    """What to tell the other processes, and this one's store."""
    if on_ray:  # left to open its own socket, the store would listen on every address
        host = _ray_host()
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, 0), family=family)
        meeting = Meeting(host, listener.getsockname()[1])
        yield meeting, meeting.store(is_master=True, master_listen_fd=listener.detach())
    else:
        with tempfile.TemporaryDirectory(prefix="omega-", ignore_cleanup_errors=True) as folder:
            meeting = Meeting(str(Path(folder, "store")))
            yield meeting, meeting.store()


def copy_leader(network: nn.Module, group: Group) -> None:
    """Give every rank the weights, frozen parameters and plain attributes that rank 0 has."""
    if not group.rank:
        settings = bytearray(json.dumps(_settings_of(network)).encode())
        extra = {_SETTINGS: torch.frombuffer(settings, dtype=torch.uint8)}
        packed = _packed(network.state_dict() | extra)
        group.from_leader(len(packed))
        group.broadcast(packed)
        return
    [length] = group.from_leader(0)
    tensors = _unpacked(group.broadcast(torch.empty(length, dtype=torch.uint8)))
    trained, attributes = json.loads(tensors.pop(_SETTINGS).numpy().tobytes())
    network.load_state_dict(tensors)
    for parameter, is_trained in zip(network.parameters(), trained, strict=True):
        parameter.requires_grad_(is_trained)
    for module, own in zip(network.modules(), attributes, strict=True):
        vars(module).update(own)


def _settings_of(network: nn.Module) -> tuple[list[bool], list[dict[str, Any]]]:
    """Plain attributes are such things as a dropout's rate, and whether a module is training."""
    plain = (bool, int, float, str, type(None))
    return [parameter.requires_grad for parameter in network.parameters()], [
        {name: value for name, value in vars(module).items() if type(value) in plain}
        for module in network.modules()
    ]


class EditWatch:
    """Notices the changes to a network that `copy_leader` cannot pass on."""

    def __init__(self, network: nn.Module) -> None:
        self._network = network
        self._parts, self._hooks = self._find_parts(), self._count_hooks()

    def check(self) -> None:
        if self._find_parts() != self._parts:
            raise InputError(
                "a callback has added, removed or replaced a part of the network, which the "
                "workers cannot follow; change weights in place, or train without --workers"
            )
        before, self._hooks = self._hooks, self._count_hooks()
        if self._hooks > before:
            _log.warning("a hook that a callback puts on the network runs in no other worker")

    def _find_parts(self) -> list[tuple[int, object]]:
        modules = [(id(module), type(module)) for module in self._network.modules()]
        return [*modules, *((id(p), p.shape) for p in self._network.parameters())]

    def _count_hooks(self) -> int:
        """torch has no public way to list them."""
        kinds = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks"
        parts = *self._network.modules(), *self._network.parameters()
        return sum(len(getattr(part, kind, None) or ()) for part in parts for kind in kinds)


class Background(Generic[Result]):
    """Starts `function` on each task. The pool must do nothing else until this has ended."""

    def __init__(self, pool: Pool, function: Callable[[Any], Result], tasks: Sequence[Any]) -> None:
        self.seconds = 0.0  # that the tasks took together, once they have ended
        self._stop = threading.Event()

        def collect() -> list[Result]:
            started, jobs = time.perf_counter(), list(enumerate(tasks))
            numbered = pool.map_unordered(lambda job: (job[0], function(job[1])), jobs, self._stop)
            found = dict(numbered)
            self.seconds = time.perf_counter() - started
            return [found[number] for number in sorted(found)]

        thread = ThreadPoolExecutor(1, thread_name_prefix="omega-pool")
        self._future = thread.submit(collect)
        thread.shutdown(wait=False)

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
