"""What the processes of a data-parallel run send each other, through torch.distributed's gloo."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, distributed

#: How long one process may keep the others waiting before it counts as lost.
PATIENCE = timedelta(minutes=5)

_EVALUATION_TIME = timedelta(days=30)  # between iterations, rank 0 takes as long as it needs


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

    Args:
        store: Where the processes find each other's addresses.
        rank: This one's number. Rank 0 leads.
        size: How many there are.
        host: The one address on which this one listens.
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

    def average(self, tensor: Tensor) -> None:
        """Replace a tensor, on any device, by the mean of everyone's."""
        on_cpu = tensor.cpu()
        with _unbroken():
            self._gloo.allreduce([on_cpu]).wait()
        tensor.copy_(on_cpu.div_(self.size))

    def from_leader(self, *numbers: int) -> list[int]:
        """The numbers that rank 0 gives. The others give as many, of any value."""
        tensor, options = torch.tensor(numbers), distributed.BroadcastOptions()
        options.timeout = _EVALUATION_TIME if self.rank else PATIENCE
        with _unbroken():
            self._gloo.broadcast([tensor], options).wait()
        return tensor.tolist()

    def to_leader(self, tensors: dict[str, Tensor]) -> list[dict[str, Tensor]]:
        """On rank 0, everyone's tensors in the order of their ranks."""
        if not self.rank:
            return [tensors, *map(self._receive, range(1, self.size))]
        packed = torch.frombuffer(bytearray(safetensors.torch.save(tensors)), dtype=torch.uint8)
        with _unbroken():
            for part in (torch.tensor([len(packed)]), packed):
                self._gloo.send([part], 0, 0).wait()
        return []

    def _receive(self, rank: int) -> dict[str, Tensor]:
        with _unbroken():
            self._gloo.recv([length := torch.tensor([0])], rank, 0).wait()
            packed = torch.empty(int(length), dtype=torch.uint8)
            self._gloo.recv([packed], rank, 0).wait()
        return safetensors.torch.load(packed.numpy().tobytes())

    def close(self) -> None:
        """Leave. Whoever waits for this process then gets a `GroupBrokenError`."""
        vars(self).pop("_gloo", None)


class Gradients:
    """Averages the gradients of these parameters over a group, in one message.

    Attributes:
        bytes: The size of that message.
        seconds: The time that `average` has taken so far, with its waits for slower processes.
    """

    def __init__(self, parameters: Sequence[Tensor], group: Group) -> None:
        self._parameters, self._group = [p for p in parameters if p.requires_grad], group
        sizes = [parameter.numel() for parameter in self._parameters]
        self._flat = torch.empty(sum(sizes), device=self._parameters[0].device)
        pairs = zip(self._flat.split(sizes), self._parameters, strict=True)
        self._views = [part.view(parameter.shape) for part, parameter in pairs]
        self.bytes, self.seconds = self._flat.nbytes, 0.0

    def average(self) -> None:
        started = time.perf_counter()
        gradients = []
        for parameter in self._parameters:
            if parameter.grad is None:  # another process may have used it
                parameter.grad = torch.zeros_like(parameter)
            gradients.append(parameter.grad)
        torch._foreach_copy_(self._views, gradients)
        self._group.average(self._flat)
        torch._foreach_copy_(gradients, self._views)
        self.seconds += time.perf_counter() - started
