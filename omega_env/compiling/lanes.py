"""Questions about `LANES` neighbouring int16 values, each answered by a few vector instructions.

Every function reads `LANES` items from each index that it is given, and checks no bounds.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.extending import intrinsic

from omega_env.arrays import Array
from omega_env.compiling.numba_internals import types

LANES = 16

_VECTOR = ir.VectorType(ir.IntType(16), LANES)
_BITS = ir.IntType(LANES)


def _reader(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A function that loads a vector, given the places of an array and an index in the call."""

    def read(array: int, index: int) -> Any:
        items = context.make_array(signature.args[array])(context, builder, arguments[array])
        first = builder.gep(items.data, [arguments[index]])
        return builder.load(builder.bitcast(first, _VECTOR.as_pointer()), align=2)

    return read


def _any_outside(typing_context: Any, values: Any, low: Any, span: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        read = _reader(context, builder, signature, arguments)
        beyond = builder.icmp_unsigned(">", builder.sub(read(0, 3), read(1, 3)), read(2, 3))
        return builder.icmp_unsigned("!=", builder.bitcast(beyond, _BITS), _BITS(0))

    return types.boolean(values, low, span, types.intp), build


def _any_unlike(typing_context: Any, values: Any, one: Any, other: Any, masks: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        read = _reader(context, builder, signature, arguments)
        unlike = builder.and_(builder.xor(read(0, 1), read(0, 2)), read(3, 4))
        whole = ir.IntType(16 * LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(unlike, whole), whole(0))

    return types.boolean(values, types.intp, types.intp, masks, types.intp), build


def _count_equal(typing_context: Any, values: Any, at: Any, value: Any, skip: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        index = ir.IntType(32)
        once = builder.insert_element(_VECTOR(None), arguments[2], index(0))
        wanted = builder.shuffle_vector(once, once, ir.VectorType(index, LANES)(None))
        found = _reader(context, builder, signature, arguments)(0, 1)
        bits = builder.bitcast(builder.icmp_signed("==", found, wanted), _BITS)
        return builder.ctpop(builder.lshr(builder.zext(bits, arguments[3].type), arguments[3]))

    return types.intp(values, types.intp, types.int16, types.intp), build


#: `any_outside(values, low, span, at)`: whether some `values[i]`, from `at` on, is outside
#: `low[i]` to `low[i] + span[i]`.
any_outside = cast(Callable[[Array, Array, Array, int], bool], intrinsic(_any_outside))

#: `any_unlike(values, one, other, masks, at)`: whether `values[one + i]` and `values[other + i]`
#: differ in any bit of `masks[at + i]`.
any_unlike = cast(Callable[[Array, int, int, Array, int], bool], intrinsic(_any_unlike))

#: `count_equal(values, at, value, skip)`: how often `value` is among those from `at` on,
#: leaving out the first `skip`.
count_equal = cast(Callable[[Array, int, int, int], int], intrinsic(_count_equal))
