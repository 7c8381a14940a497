"""How this package compiles: three decorators and arrays on the stack.

Compiled code here never allocates on the heap. That lets numba drop its reference counting,
which otherwise costs more than the rules do. Nor does it check bounds: Python callers
validate their arguments first.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import types
from numba.extending import intrinsic, register_jitable

from omega_env.arrays import Array
from omega_env.compiling.cache import KernelCache
from omega_env.compiling.numba_internals import OPTIONS, compile_with_cache, stack_array
from omega_env.compiling.sources import note_compiled

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    return cast(F, compile_with_cache(function, KernelCache(function)))


def helper(function: F) -> F:
    """Compile a function that only compiled code calls."""
    note_compiled(function)
    return cast(F, register_jitable(**OPTIONS)(function))


def inlined(function: F) -> F:
    """A helper that is small or hot enough to be merged into each caller."""
    note_compiled(function)
    return cast(F, register_jitable(forceinline=True, **OPTIONS)(function))


def _scratch(typing_context: Any, dtype: Any, length: Any) -> Any:
    """`scratch(np.int16, LENGTH)`: an uninitialised array of constant length.

    It is on the stack of the compiled function that asks for it, which must not return it.
    """
    if not isinstance(length, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.instance_type, 1, "C")

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return stack_array(context, builder, array_type, length.literal_value)

    return array_type(dtype, length), build


scratch = cast(Callable[[type, int], Array], intrinsic(prefer_literal=True)(_scratch))
