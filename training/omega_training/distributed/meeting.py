"""Where the processes of a group find each other: in a file, or on Ray at one port."""

import contextlib
import socket
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from torch import distributed

from omega_env.errors import import_extra
from omega_training.distributed.group import PATIENCE


def _tcp_store(host: str, port: int, **options: Any) -> "distributed.Store":
    return distributed.TCPStore(host, port, use_libuv=False, **options)  # Windows' builds lack it


class InFile(NamedTuple):
    """For one machine."""

    path: str

    def store(self) -> "distributed.Store":
        return distributed.FileStore(self.path)

    @staticmethod
    def own_host() -> str:
        return "127.0.0.1"


class AtPort(NamedTuple):
    """For the nodes of a Ray cluster."""

    host: str
    port: int

    def store(self) -> "distributed.Store":
        return _tcp_store(self.host, self.port, timeout=PATIENCE)

    @staticmethod
    def own_host() -> str:
        """The address at which Ray itself reaches this node."""
        return str(import_extra("ray", "ray").util.get_node_ip_address())


Meeting = InFile | AtPort


@contextlib.contextmanager
def open_meeting(on_ray: bool) -> Iterator[tuple[Meeting, "distributed.Store"]]:
    """What to tell the other processes, and this one's store."""
    if not on_ray:
        with tempfile.TemporaryDirectory(prefix="omega-", ignore_cleanup_errors=True) as folder:
            in_file = InFile(str(Path(folder, "store")))
            yield in_file, in_file.store()
        return
    # Left to open its own socket, the store would listen on every address of the machine.
    host = AtPort.own_host()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, 0), family=family)
    at_port = AtPort(host, listener.getsockname()[1])
    store = _tcp_store(*at_port, is_master=True, master_listen_fd=listener.detach())
    yield at_port, store
