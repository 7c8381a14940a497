"""Two ways to keep a large piece of compiled code quick to compile and to call.

numba passes a named tuple of arrays as dozens of numbers, to every helper, and `packed` makes it
one pointer. It compiles a kernel again into each of its callers, and `linked` lets them share it.
"""

import functools
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_getattr_generic, models, register_model, unbox

from omega_env.jit import F, numba_internals
from omega_env.jit.cache import digest

T = TypeVar("T", bound=tuple[Any, ...])

_WORD = ir.IntType(64)


@dataclass(eq=False, slots=True)
class _Pointer:
    """An address for compiled code. In Python it has the attributes of what it stands for."""

    _target: Any
    _numba_type_: Any
    address: int
    _memory: object = None  # which must stay alive

    def __getattr__(self, name: str) -> Any:
        return getattr(self._target, name)


class _PackedType(types.Type):
    """Each field is a word. An array's is its address, and its shape and strides follow."""

    def __init__(self, kind: Any, members: tuple[Any, ...]) -> None:
        self.members = dict(zip(kind._fields, members, strict=True))
        super().__init__(f"{kind.__name__}_{digest(kind.__module__, self.members)}")


class _LinkedType(types.Type):
    def __init__(self, parameters: tuple[Any, ...]) -> None:
        self.parameters = parameters
        super().__init__(f"Kernel_{digest(*map(str, parameters))}")  # a repr omits the game


for _kind in (_PackedType, _LinkedType):
    register_model(_kind)(models.OpaqueModel)
    unbox(_kind)(numba_internals.unbox_address)

_packed_type = functools.cache(_PackedType)


@functools.cache
def _array_type(dtype: np.dtype[Any], dimensions: int, is_contiguous: bool) -> Any:
    return types.Array(numba.from_dtype(dtype), dimensions, "C" if is_contiguous else "A")


def packed(fields: T) -> T:
    """A named tuple of arrays, whole numbers, and what this module makes. It is read by name."""
    members: list[Any] = []
    words: list[int] = []
    for field in fields:
        if isinstance(field, np.ndarray):
            members.append(_array_type(field.dtype, field.ndim, field.flags.c_contiguous))
            words += field.ctypes.data, *field.shape, *field.strides
        else:
            is_pointer = isinstance(field, _Pointer)
            members.append(field._numba_type_ if is_pointer else types.int64)
            words.append(field.address if is_pointer else field)
    memory = np.array(words, np.int64)
    numba_type = _packed_type(type(fields), tuple(members))
    return cast(T, _Pointer(fields, numba_type, memory.ctypes.data, memory))


def _words_in(member: Any) -> int:
    return 1 + 2 * int(getattr(member, "ndim", 0))


numba_internals.type_attributes(_PackedType, lambda kind, name: kind.members.get(name))


@lower_getattr_generic(_PackedType)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, kind: _PackedType, pointer: Any, name: str) -> Any:
    member, members = kind.members[name], list(kind.members.values())
    first = sum(map(_words_in, members[: list(kind.members).index(name)]))
    memory = builder.bitcast(pointer, _WORD.as_pointer())
    places = range(first, first + _words_in(member))
    words = [builder.load(builder.gep(memory, [_WORD(place)])) for place in places]
    for word in words:  # so that a loop which writes to an array need not read these again
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    if member == types.int64:
        return words[0]
    target = builder.inttoptr(words[0], pointer.type)
    if isinstance(member, types.Array):
        shape, strides = words[1 : 1 + member.ndim], words[1 + member.ndim :]
        return numba_internals.array_at(context, builder, member, target, shape, strides)
    return target


def linked(kernel: F, *examples: Any) -> F:
    """A kernel that returns nothing, for others to `call` with arguments like these."""
    parameters = tuple(map(numba.typeof, examples))
    address = numba_internals.native_address(kernel, parameters)
    return cast(F, _Pointer(kernel, _LinkedType(parameters), address))


@intrinsic  # type: ignore[untyped-decorator]
def call(context: Any, kernel: _LinkedType, *given: Any) -> Any:
    """`call(kernel, *arguments)` runs a `linked` kernel. Other types of argument do not compile."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arguments = [builder.extract_value(values[1], index) for index in range(len(given))]
        numba_internals.call_address(context, builder, values[0], kernel.parameters, arguments)

    signature = types.void(kernel, types.StarArgTuple(given))
    return (signature, build) if given == kernel.parameters else None
