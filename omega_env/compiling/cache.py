"""The disk cache of compiled code.

numba's own cache watches only the file that defines a function, so it goes stale when a
callee changes, and its shared index can be corrupted by two processes that compile at
once. Here each compiled signature has its own file, named by a digest of all the source
that the function can reach.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numba
from llvmlite import binding

from omega_env.compiling.sources import digest, stamp_of
from omega_env.files import write_atomically

#: Each is called, with no arguments, before a function is compiled for want of a cached copy.
compile_listeners: list[Callable[[], None]] = []


class Processor(NamedTuple):
    platform: str
    name: str
    features: str  # as in "+avx2,-avx512f"
    allows_avx: bool


@functools.cache
def processor() -> Processor:
    """The one that numba compiles for: this machine's, unless numba's settings name another."""
    settings = numba.config
    features = settings.CPU_FEATURES
    if features is None:
        features = ""
        with contextlib.suppress(RuntimeError):  # LLVM cannot tell on every system
            features = binding.get_host_cpu_features().flatten()
    name = settings.CPU_NAME or binding.get_host_cpu_name()
    return Processor(binding.get_process_triple(), name, features, bool(settings.ENABLE_AVX))


@functools.cache
def cache_folder() -> Path:
    """Files are named by their source, so installed copies can share one folder."""
    root = (
        os.environ.get("NUMBA_CACHE_DIR")
        or os.environ.get("XDG_CACHE_HOME")
        or os.environ.get("LOCALAPPDATA")
        or os.path.expanduser("~/.cache")
    )
    checks_bounds = os.environ.get("NUMBA_BOUNDSCHECK")
    return Path(root, "omega-env", digest(sys.version, numba.__version__, checks_bounds))


class KernelCache:
    """The files of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._stamp = stamp_of(function)

    def _path(self, signature: list[str]) -> Path:
        return cache_folder() / f"{self._name}.{digest(self._stamp, signature, processor())}"

    def load(self, signature: list[str]) -> bytes:
        return self._path(signature).read_bytes()

    def save(self, signature: list[str], code: bytes) -> None:
        # With nowhere to write, each process compiles for itself.
        with contextlib.suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(signature), code)

    def note_miss(self) -> None:
        for listener in compile_listeners:
            listener()
