"""The disk cache of compiled code.

numba's own cache watches only the file that defines a function, so it goes stale when a
callee changes, and its shared index can be corrupted by two processes that compile at
once. Here each compiled signature has its own file, named by a digest of all the source
that the function can reach.
"""

import contextlib
import functools
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

from omega_env.compiling.numba_internals import NullCache, freeze, thaw
from omega_env.compiling.sources import digest, stamp_of
from omega_env.files import write_atomically

#: Each is called, with no arguments, before a function is compiled for want of a cached copy.
compile_listeners: list[Callable[[], None]] = []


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


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._stamp = stamp_of(function)

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = digest(self._stamp, [str(argument) for argument in signature], codegen.magic_tuple())
        return cache_folder() / f"{self._name}.{key}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            return thaw(target_context, pickle.loads(stored))
        for listener in compile_listeners:
            listener()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        # With nowhere to write, each process compiles for itself.
        with contextlib.suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            write_atomically(self._path(sig, cres.codegen), freeze(cres))
