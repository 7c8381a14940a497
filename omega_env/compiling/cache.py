"""The disk cache of compiled code.

numba's own cache watches only the file that defines a function, so it goes stale when a callee or
a table changes, and two processes that compile at once can corrupt its index. Here each compiled
signature has its own file, named by a digest of all that went into it.
"""

import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numba
import numpy as np
import platformdirs
from llvmlite import binding

from omega_env.compiling.sources import digest, digest_of
from omega_env.files import write_atomically

MAX_AGE = 30 * 24 * 3600  # seconds since a file was last used
MAX_BYTES = 512 * 2**20

# What generates code for every kernel. It is read at import, since it may be edited later.
_COMPILER = digest([file.read_bytes() for file in sorted(Path(__file__).parent.rglob("*.py"))])
_VERSIONS = sys.version, numba.__version__, np.__version__

#: Each game's versions of the functions in `interface.py`, by the name of its `rules`' type.
implementations: dict[str, dict[str, Callable[..., Any]]] = {}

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


def cache_folder() -> Path:
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir(), "omega-env")


@functools.cache
def prune(folder: Path) -> None:
    """Delete the files that were used longest ago, once in each process that compiles."""
    files, total = [(path.stat(), path) for path in folder.rglob("*") if path.is_file()], 0
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        total += status.st_size
        if total > MAX_BYTES or time.time() - status.st_mtime > MAX_AGE:
            path.unlink(missing_ok=True)


class KernelCache:
    """The files of one function."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _path(self, signature: list[str]) -> Path:
        """Found anew for each use, since a value may have changed after the game was made."""
        of_games = [one for kind in signature for one in implementations.get(kind, {}).values()]
        code = digest_of(self._function, *of_games)
        key = digest(code, signature, _COMPILER, _VERSIONS, numba.config.BOUNDSCHECK, processor())
        return cache_folder() / f"{self._function.__module__}.{self._function.__name__}.{key}"

    def load(self, signature: list[str]) -> bytes:
        path = self._path(signature)
        with contextlib.suppress(OSError):  # the folder may be read-only
            os.utime(path)
        return path.read_bytes()

    def save(self, signature: list[str], code: bytes) -> None:
        # With nowhere to write, each process compiles for itself.
        with contextlib.suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(signature), code)
            prune(cache_folder())

    def note_miss(self) -> None:
        for listener in compile_listeners:
            listener()
