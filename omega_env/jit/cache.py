"""The disk cache of compiled code: a file for each kernel and signature, named by a digest.

numba's own cache watches only the file that defines a function, and two processes can corrupt its
index. Our digest covers a function's bytecode and each value that numba freezes into it: globals,
closure variables and modules' attributes, and in turn whatever the functions among them read. For
anything that it cannot see into, it takes a number that no other process has.
"""

import contextlib
import dis
import enum
import functools
import hashlib
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
import platformdirs
from llvmlite import binding
from numba.extending import is_jitted

from omega_env._utils.files import sole_writer

MAX_AGE = 30 * 24 * 3600  # seconds since a file was last used
MAX_BYTES = 512 * 2**20

#: Each is called before a function is compiled for want of a cached copy.
compile_listeners: list[Callable[[], None]] = []
#: Each game's versions of the functions in `interface.py`, by the name of its `rules`' type.
implementations: dict[str, dict[str, Callable[..., Any]]] = {}
#: The functions that this package's decorators have marked for compiled code.
compiled_functions: set[Callable[..., Any]] = set()

_PATIENCE = 20  # seconds
_THIS_PROCESS = secrets.token_hex(8)
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "numba"}
_PLAIN = (type(None), type(...), int, float, complex, str, bytes, slice, np.dtype, enum.Enum)

_first_digests: dict[Callable[..., Any], str] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def digest_of(*functions: Callable[..., Any]) -> str:
    """Differs between any two processes in which the functions could compile differently."""
    return digest([_digest_function(function, ()) for function in functions])


def _digest_function(function: Any, within: tuple[object, ...]) -> str:
    """`within` holds the functions and modules that led here, since they may form a circle."""
    is_ours = str(function.__module__).startswith(("omega_env.", "omega_training."))
    if is_ours and function in _first_digests:  # nothing changes our constants
        return _first_digests[function]
    code, global_names, attributes = _read_code(function.__code__)
    values = [function.__globals__.get(name) for name in global_names]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__defaults__, *(function.__kwdefaults__ or {}).values()]
    read = _describe(tuple(values), attributes, (*within, function))
    found = digest(function.__module__, code, read)
    # numba never compiles a function again, so this process may hold code from before a change.
    if _first_digests.setdefault(function, found) != found:
        _first_digests[function] = _THIS_PROCESS
    # The closures of one function share their symbol's name, so their cached code could clash.
    if _first_digests[function] == _THIS_PROCESS or function.__closure__:
        return digest(found, _THIS_PROCESS)
    return found


@functools.cache
def _read_code(code: CodeType) -> tuple[str, list[str], list[str]]:
    """A digest of the code, the globals that it reads, and the attributes that it may read."""
    codes = [*_with_inner_functions(code)]
    steps = [step for one in codes for step in dis.get_instructions(one)]
    global_names = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    attributes = {step.argval for step in steps if isinstance(step.argval, str)}
    parts = [(one.co_qualname, one.co_code, one.co_names, one.co_varnames) for one in codes]
    constants = [each for one in codes for each in one.co_consts if not isinstance(each, CodeType)]
    return digest(parts, constants), sorted(global_names), sorted(attributes)


def _with_inner_functions(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner_functions(constant)


def _describe(value: Any, attributes: list[str], within: tuple[object, ...]) -> object:
    if any(value is outer for outer in within):
        return value.__name__
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.strides, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, tuple):
        items = [_describe(item, attributes, within) for item in value]
        return getattr(value, "_fields", None), items
    if isinstance(value, enum.EnumType):
        return value.__members__
    if isinstance(value, type) and issubclass(value, tuple):
        return value, getattr(value, "_fields", None), getattr(value, "_field_defaults", None)
    if _is_from_library(value):
        return getattr(value, "__module__", None), value.__name__
    if isinstance(value, ModuleType):
        read = {name: getattr(value, name) for name in attributes if hasattr(value, name)}
        return [*read], _describe((*read.values(),), attributes, (*within, value))
    if is_jitted(value):
        return value.targetoptions, value.locals, _digest_function(value.py_func, (*within, value))
    if isinstance(value, FunctionType) and value in compiled_functions:
        return _digest_function(value, within)
    return _THIS_PROCESS


def _is_from_library(value: Any) -> bool:
    """The cache's key has the versions of Python, NumPy and numba, and this folder's source."""
    if isinstance(value, ModuleType):
        module = value.__name__
    elif isinstance(value, FunctionType):
        module = value.__globals__.get("__name__", "")
    else:
        module = str(getattr(value, "__module__", None))
        # A user's object, such as a `functools.partial`, takes its module from its class.
        if not hasattr(sys.modules.get(module), getattr(value, "__name__", "")):
            return False
    return module.partition(".")[0] in _LIBRARIES or module.startswith("omega_env.jit")


@functools.cache
def processor_features() -> str:
    """As "+avx2,-avx512f": this machine's, unless numba's settings name others."""
    if numba.config.CPU_FEATURES is not None:
        return str(numba.config.CPU_FEATURES)
    with contextlib.suppress(RuntimeError):  # LLVM cannot tell on every system
        return str(binding.get_host_cpu_features().flatten())
    return ""


# What goes into every kernel. This folder is read at import, since it may be edited later.
_COMPILER = digest(
    [file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py"))],
    (sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK),
    (binding.get_process_triple(), numba.config.CPU_NAME or binding.get_host_cpu_name()),
    (processor_features(), numba.config.ENABLE_AVX, numba.config.OPT),
)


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


def cache_file(function: Callable[..., Any], signature: list[str]) -> Path:
    """Found anew for each use, since a value may have changed after the game was made."""
    of_games = [one for kind in signature for one in implementations.get(kind, {}).values()]
    key = digest(digest_of(function, *of_games), signature, _COMPILER)
    return cache_folder() / f"{function.__module__}.{function.__name__}.{key}"


def note_miss() -> None:
    for listener in compile_listeners[:]:  # one may remove itself
        listener()


@contextlib.contextmanager
def claimed(file: Path) -> Iterator[None]:
    """Keep other processes from compiling this too, or else wait for the one that is at it."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # the folder may be read-only, or the other be stopped
            file.parent.mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(sole_writer(file))
            except TimeoutError:
                with sole_writer(file, _PATIENCE):
                    pass  # if it could store nothing, those that waited compile side by side
        yield
