"""The disk cache of compiled code.

numba's own cache watches only the file that defines a function, so it goes stale when a
callee changes, and its shared index can be corrupted by two processes that compile at
once. Here each compiled signature has its own file, stamped with all the source that the
function can reach.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import secrets
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from omega_env.core.files import write_atomically

_FROM_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)

#: Each is called, with no arguments, before a function is compiled for want of a cached copy.
compile_listeners: list[Callable[[], None]] = []


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@functools.cache
def _source(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_source = file.endswith(".py") and os.path.isfile(file)
    return Path(file).read_text(encoding="utf-8") if is_source else ""


@functools.cache
def source_digest(root: str) -> str:
    """A digest of a module and all that it imports from its own package or from ours."""
    packages = {"omega_env", root.partition(".")[0]}
    reached: set[str] = set()
    pending = [root]
    while pending:
        module = pending.pop()
        if module in reached or module.partition(".")[0] not in packages:
            continue
        reached.add(module)
        for origin, names in _FROM_IMPORT.findall(_source(module)):
            submodules = (f"{origin}.{name}" for name in re.findall(r"\w+", names))
            pending += [origin, *(name for name in submodules if name in sys.modules)]
    return digest(*(_source(module) for module in sorted(reached)))


def stamp_of(function: Callable[..., Any]) -> str:
    """Changes whenever the function's code can have. Call it at import, before any later edit."""
    file = getattr(sys.modules.get(function.__module__), "__file__", None)
    if file == function.__code__.co_filename and _source(function.__module__):
        return source_digest(function.__module__)
    # Typed into a notebook, say: with no source to compare, no cached copy can be trusted.
    return secrets.token_hex(8)


@functools.cache
def cache_folder() -> Path:
    """One folder for each installed copy of the package, so that copies keep their own code."""
    root = (
        os.environ.get("NUMBA_CACHE_DIR")
        or os.environ.get("XDG_CACHE_HOME")
        or os.environ.get("LOCALAPPDATA")
        or os.path.expanduser("~/.cache")
    )
    return Path(root, "omega-env", digest(__file__, sys.version, numba.__version__))


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__name__}"
        self._stamp = stamp_of(function).encode()

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = digest([str(argument) for argument in signature], codegen.magic_tuple())
        return cache_folder() / f"{self._name}.{key}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            if stored.startswith(self._stamp):
                payload = pickle.loads(stored[len(self._stamp) :])
                return CompileResult._rebuild(target_context, *payload)
        for listener in compile_listeners:
            listener()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        # With nowhere to write, each process compiles for itself.
        with contextlib.suppress(OSError):
            cache_folder().mkdir(parents=True, exist_ok=True)
            data = self._stamp + dumps(cres._reduce())
            write_atomically(self._path(sig, cres.codegen), data)
