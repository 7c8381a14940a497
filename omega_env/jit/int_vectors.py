"""Vectors of `LANES` int32 numbers, which compiled code uses as it would one whole number.

The operators, `min` and `max` work lane by lane, and a plain number stands in every lane. A
comparison gives 0 or 1, so multiplying by one takes the place of a branch.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable
from numba.types import int32, intp, void

from omega_env.jit.cache import processor_features
from omega_env.jit.vectors import ARRAY, LANES, emitter, instruction, repeat

IntVector: TypeAlias = Any

_INT = ir.IntType(32)
_INTS = ir.VectorType(_INT, LANES)
_SHORT = 4 * LANES  # entries, which AVX-512 can look up in its registers


class _IntVectorType(types.Type):
    def unify(self, context: Any, other: Any) -> Any:
        """So that a sum may start as a plain 0."""
        return self if isinstance(other, types.Integer) else None

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return context.can_convert(other, types.int64)


register_model(_IntVectorType)(functools.partial(models.PrimitiveModel, be_type=_INTS))
_VECTOR = _IntVectorType("IntVector")


def _in_every_lane(context: Any, builder: Any, kind: Any, vector_kind: Any, number: Any) -> Any:
    return repeat(builder, context.cast(builder, number, kind, int32))


lower_cast(types.Integer, _IntVectorType)(_in_every_lane)
lower_cast(types.Boolean, _IntVectorType)(_in_every_lane)


def _define(operation: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    def typer(one: Any, other: Any) -> Any:
        return _VECTOR(_VECTOR, _VECTOR) if _VECTOR in (one, other) else None

    type_callable(operation)(lambda _: typer)
    lower_builtin(operation, _IntVectorType, _IntVectorType)(emitter(emit))


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, one, other: builder.zext(builder.icmp_signed(sign, one, other), _INTS)


def _choice(sign: str) -> Callable[[Any, Any, Any], Any]:
    return lambda builder, a, b: builder.select(builder.icmp_signed(sign, a, b), a, b)


_define(operator.add, ir.IRBuilder.add)
_define(operator.iadd, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.mul)
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.or_, ir.IRBuilder.or_)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.eq, _comparison("=="))
_define(operator.ne, _comparison("!="))
_define(operator.lt, _comparison("<"))
_define(operator.gt, _comparison(">"))
_define(min, _choice("<"))
_define(max, _choice(">"))


@instruction(_VECTOR, _VECTOR, _VECTOR, _VECTOR)
def where(builder: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.icmp_signed("!=", condition, _INTS(None)), then, otherwise)


@instruction(_VECTOR, ARRAY, intp, intp)
def load_ints(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    return matrix.load(row, column)


@instruction(void, ARRAY, intp, intp, _VECTOR)
def store_ints(builder: Any, matrix: Any, row: Any, column: Any, vector: Any) -> None:
    """In a matrix of int32, or of anything narrower."""
    item = matrix.pointer(row, column).type.pointee
    matrix.store(builder.trunc(vector, ir.VectorType(item, LANES)), row, column)


def _look_up_each(builder: Any, table: Any, indices: Any) -> Any:
    found = _INTS(None)
    for lane in map(_INT, range(LANES)):
        entry = builder.load(table.pointer(builder.extract_element(indices, lane)))
        found = builder.insert_element(found, entry, lane)
    return found


def _look_up_in_registers(builder: Any, table: Any, indices: Any) -> Any:
    name, kind = "llvm.x86.avx512.vpermi2var.d.512", ir.FunctionType(_INTS, [_INTS] * 3)
    pick = builder.module.declare_intrinsic(name, fnty=kind)
    parts = [table.load(_INT(first)) for first in range(0, _SHORT, LANES)]
    low, high = (builder.call(pick, [parts[at], indices, parts[at + 1]]) for at in (0, 2))
    return builder.select(builder.icmp_signed("<", indices, _INTS(_SHORT // 2)), low, high)


@instruction(_VECTOR, ARRAY, _VECTOR)
def look_up(builder: Any, table: Any, indices: Any) -> Any:
    """`table[indices]`, where the table has at least 64 int32 entries."""
    if "+avx512f" not in processor_features():
        return _look_up_each(builder, table, indices)
    is_beyond = builder.icmp_signed(">=", indices, _INTS(_SHORT))
    beyond = builder.bitcast(is_beyond, ir.IntType(LANES))
    quick, start = _look_up_in_registers(builder, table, indices), builder.block
    with builder.if_then(builder.icmp_unsigned("!=", beyond, beyond.type(0))):
        slow, end = _look_up_each(builder, table, indices), builder.block
    found = builder.phi(_INTS)
    found.add_incoming(quick, start)
    found.add_incoming(slow, end)
    return found
