"""Comparing and copying the int16 values of rows, `LANES` from each index that is given."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable

from omega_env.arrays import Array
from omega_env.compiling.vectors.emitting import LANES, emitter, repeat

_LANE_BITS = ir.IntType(LANES)  # a bit for each lane
_ALL_BITS = ir.IntType(16 * LANES)


def _any_outside(typing_context: Any, values: Any, low: Any, span: Any, at: Any) -> Any:
    @emitter
    def emit(builder: Any, values: Any, low: Any, span: Any, at: Any) -> Any:
        above_low = builder.sub(values.load(at), low.load(at))
        beyond = builder.icmp_unsigned(">", above_low, span.load(at))
        return builder.icmp_unsigned("!=", builder.bitcast(beyond, _LANE_BITS), _LANE_BITS(0))

    return types.boolean(values, low, span, types.intp), emit


def _any_unlike(typing_context: Any, values: Any, one: Any, other: Any, masks: Any, at: Any) -> Any:
    @emitter
    def emit(builder: Any, values: Any, one: Any, other: Any, masks: Any, at: Any) -> Any:
        unlike = builder.and_(builder.xor(values.load(one), values.load(other)), masks.load(at))
        return builder.icmp_unsigned("!=", builder.bitcast(unlike, _ALL_BITS), _ALL_BITS(0))

    return types.boolean(values, types.intp, types.intp, masks, types.intp), emit


def count_equal(values: Array, at: int, value: int, skip: int) -> int:
    """How often `value` is in the vector at `at`, past its first `skip`. Python may call it too."""
    return int((values[at + skip : at + LANES] == value).sum())


def _type_count_equal(context: Any) -> Any:
    return lambda values, at, value, skip: types.intp(values, types.intp, types.int16, types.intp)


@emitter
def _emit_count_equal(builder: Any, values: Any, at: Any, value: Any, skip: Any) -> Any:
    equal = builder.icmp_signed("==", values.load(at), repeat(builder, value))
    bits = builder.zext(builder.bitcast(equal, _LANE_BITS), skip.type)
    return builder.ctpop(builder.lshr(bits, skip))


type_callable(count_equal)(_type_count_equal)
lower_builtin(count_equal, types.Array, types.intp, types.int16, types.intp)(_emit_count_equal)


def _copy_lanes(typing_context: Any, source: Any, start: Any, target: Any, to: Any) -> Any:
    @emitter
    def emit(builder: Any, source: Any, start: Any, target: Any, to: Any) -> None:
        target.store(source.load(start), to)

    return types.void(source, types.intp, target, types.intp), emit


def _copy_masked(
    typing_context: Any, source: Any, start: Any, target: Any, to: Any, masks: Any, at: Any
) -> Any:
    @emitter
    def emit(
        builder: Any, source: Any, start: Any, target: Any, to: Any, masks: Any, at: Any
    ) -> None:
        target.store(builder.or_(source.load(start), builder.not_(masks.load(at))), to)

    return types.void(source, types.intp, target, types.intp, masks, types.intp), emit


#: `any_outside(values, low, span, at)`: whether some `values[i]`, from `at` on, is outside
#: `low[i]` to `low[i] + span[i]`.
any_outside = cast(Callable[[Array, Array, Array, int], bool], intrinsic(_any_outside))

#: `any_unlike(values, one, other, masks, at)`: whether `values[one + i]` and `values[other + i]`
#: differ in any bit of `masks.flat[at + i]`.
any_unlike = cast(Callable[[Array, int, int, Array, int], bool], intrinsic(_any_unlike))

#: `copy_lanes(source, start, target, to)`.
copy_lanes = cast(Callable[[Array, int, Array, int], None], intrinsic(_copy_lanes))

#: `copy_masked(source, start, target, to, masks, at)` writes -1 where `masks.flat[at + i]` is 0.
copy_masked = cast(Callable[[Array, int, Array, int, Array, int], None], intrinsic(_copy_masked))
