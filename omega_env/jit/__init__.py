"""How this package compiles: three decorators, and arrays on the stack.

Compiled code here never allocates on the heap. That lets numba drop its reference counting,
which otherwise costs more than the rules do. Nor does it check bounds: Python callers
validate their arguments first.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import types
from numba.extending import lower_builtin, register_jitable, type_callable

from omega_env._utils.arrays import Array
from omega_env.jit.cache import compiled_functions
from omega_env.jit.numba_internals import OPTIONS, compile_with_cache, stack_array

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    return cast(F, compile_with_cache(function))


def helper(function: F) -> F:
    """Compile a function that only compiled code calls."""
    compiled_functions.add(function)
    return cast(F, register_jitable(**OPTIONS)(function))


def inlined(function: F) -> F:
    """A helper that is small or hot enough to be merged into each caller."""
    compiled_functions.add(function)
    return cast(F, register_jitable(forceinline=True, **OPTIONS)(function))


def scratch(dtype: type, length: int, columns: int | None = None) -> Array:
    """An uninitialised array, or with `columns` a matrix. Its sizes are constants.

    It is on the stack of the compiled function that asks for it, which must not return it.
    """
    return np.empty(length if columns is None else (length, columns), dtype)


def _type_scratch(context: Any) -> Any:
    def array_type(dtype: Any, length: Any, columns: Any = None) -> Any:
        shape = [length] if columns is None else [length, columns]
        is_constant = all(isinstance(size, types.IntegerLiteral) for size in shape)
        return types.Array(dtype.instance_type, len(shape), "C") if is_constant else None

    return array_type


type_callable(scratch)(_type_scratch)
lower_builtin(scratch, types.DTypeSpec, types.VarArg(types.IntegerLiteral))(stack_array)
