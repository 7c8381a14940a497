"""Every private name of numba that this package uses. Check here first when numba is upgraded."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from numba.extending import NativeValue, models, register_model, unbox
from numba.np.arrayobj import make_array, populate_array
from numba.np.numpy_support import from_dtype

__all__ = [
    "OPTIONS",
    "NullCache",
    "RulesRecord",
    "RulesType",
    "cgutils",
    "compile_with_cache",
    "freeze",
    "processor_features",
    "stack_array",
    "thaw",
    "types",
]

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compile_with_cache(function: Callable[..., Any], cache: NullCache) -> Any:
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    dispatcher._cache = cache
    return dispatcher


def freeze(compiled: CompileResult) -> bytes:
    frozen: bytes = dumps(compiled._reduce())
    return frozen


def thaw(target_context: Any, payload: tuple[Any, ...]) -> CompileResult:
    """The compiled function, from what `freeze` gave once that is unpickled."""
    return CompileResult._rebuild(target_context, *payload)


def processor_features(context: Any) -> str:
    """Those that code is being compiled for, as in "+avx2,-avx512f"."""
    features: str = context.codegen().magic_tuple()[2]
    return features


def stack_array(context: Any, builder: Any, array_type: Any, length: int) -> Any:
    item = context.get_data_type(array_type.dtype)
    item_size = context.get_constant(types.intp, context.get_abi_sizeof(item))
    array = make_array(array_type)(context, builder)
    populate_array(
        array,
        data=cgutils.alloca_once(builder, item, size=length),
        shape=[context.get_constant(types.intp, length)],
        strides=[item_size],
        itemsize=item_size,
        meminfo=None,
    )
    return array._getvalue()


class RulesType(types.Record):
    """The type of one game's `rules` record. `game` selects that game's functions."""

    def __init__(self, game: str, stamp: str, dtype: np.dtype[Any]) -> None:
        plain = from_dtype(dtype)
        fields = [(name, field._asdict()) for name, field in plain.fields.items()]
        super().__init__(fields, plain.size, plain.aligned)
        self.game = game
        # The stamp makes an edit to the game miss the cache of every generic kernel.
        self.name = f"Rules_{game}_{stamp}"

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        # numba's default is a per-process counter, which lets cached games share a symbol.
        return self.name, ()


class RulesRecord:
    """The constants of one configured game, passed to compiled code as a single pointer."""

    __slots__ = ("_memory", "_numba_type_", "address")

    def __init__(self, memory: np.ndarray[Any, Any], numba_type: RulesType) -> None:
        self._memory = memory
        self._numba_type_ = numba_type
        self.address = memory.ctypes.data


def _unbox_rules(rules_type: RulesType, record: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(record, "address")
    pointer = c.pyapi.long_as_voidptr(address)
    c.pyapi.decref(address)
    return NativeValue(c.builder.bitcast(pointer, c.context.get_value_type(rules_type)))


register_model(RulesType)(models.RecordModel)
unbox(RulesType)(_unbox_rules)
