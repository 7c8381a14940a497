"""How this package compiles: three decorators and arrays on the stack.

Compiled code here never allocates on the heap. That lets numba drop its reference counting,
which otherwise costs more than the rules do. Nor does it check bounds: Python callers
validate their arguments first.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import cgutils, types
from numba.extending import intrinsic, register_jitable
from numba.np.arrayobj import make_array, populate_array

from omega_env.core.arrays import Array
from omega_env.core.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)


def helper(function: F) -> F:
    """Compile a function that only compiled code calls."""
    return cast(F, register_jitable(**OPTIONS)(function))


def inlined(function: F) -> F:
    """A helper that is small or hot enough to be merged into each caller."""
    return cast(F, register_jitable(forceinline=True, **OPTIONS)(function))


def _scratch(typing_context: Any, dtype: Any, length: Any) -> Any:
    if not isinstance(length, types.IntegerLiteral):
        return None
    array_type = types.Array(dtype.instance_type, 1, "C")

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item = context.get_data_type(array_type.dtype)
        item_size = context.get_constant(types.intp, math.ceil(array_type.dtype.bitwidth / 8))
        array = make_array(array_type)(context, builder)
        populate_array(
            array,
            data=cgutils.alloca_once(builder, item, size=length.literal_value),
            shape=[context.get_constant(types.intp, length.literal_value)],
            strides=[item_size],
            itemsize=item_size,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(dtype, length), build


#: `scratch(np.int16, LENGTH)`: an uninitialised array of constant length, on the stack of
#: the compiled function that asks for it. It must not be returned.
scratch = cast(Callable[[type, int], Array], intrinsic(prefer_literal=True)(_scratch))
