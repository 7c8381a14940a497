"""`LANES` float32 numbers as one value in compiled code.

A small network's rows are too short for the compiler's own vectorising.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from omega_env.arrays import Array, Floats
from omega_env.compiling.jit import inlined
from omega_env.compiling.vectors.emitting import CACHE_LINE, LANES, emitter, pick, repeat

#: In compiled code only. It has `+`, `-` and `*`, lane by lane.
Vector: TypeAlias = Any

FLOATS = ir.VectorType(ir.FloatType(), LANES)
FUSED = ("contract",)  # lets a product and a sum become one instruction


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


_VECTOR = _VectorType()


def aligned_zeros(*shape: int) -> Floats:
    """An array that starts on a cache line: a vector that straddles two takes twice as long."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES, np.float32)
    return memory[-memory.ctypes.data % CACHE_LINE // memory.itemsize :][:size].reshape(shape)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def type_it(context: Any) -> Any:
        return lambda one, other: _VECTOR if one == other == _VECTOR else None

    @emitter
    def emit(builder: Any, one: Any, other: Any) -> Any:
        return getattr(builder, instruction)(one, other, flags=FUSED)

    type_callable(operation)(type_it)
    lower_builtin(operation, _VectorType, _VectorType)(emit)


for _operation in (operator.add, operator.iadd):
    _define(_operation, "fadd")
for _operation in (operator.sub, operator.isub):
    _define(_operation, "fsub")
_define(operator.mul, "fmul")


def _load(typing_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    holds_bytes = matrix.dtype == types.int8

    @emitter
    def emit(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
        found = matrix.load(row, column)
        return builder.sitofp(found, FLOATS) if holds_bytes else found

    return _VECTOR(matrix, types.intp, types.intp), emit


def _store(typing_context: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    @emitter
    def emit(builder: Any, matrix: Any, row: Any, column: Any, vector: Any) -> None:
        matrix.store(vector, row, column)

    return types.void(matrix, types.intp, types.intp, _VECTOR), emit


def _splat(typing_context: Any, number: Any) -> Any:
    return _VECTOR(types.float32), emitter(repeat)


def _if_greater(typing_context: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    @emitter
    def emit(builder: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", one, other), then, otherwise)

    return _VECTOR(_VECTOR, _VECTOR, _VECTOR, _VECTOR), emit


def _sum_lanes(typing_context: Any, vector: Any) -> Any:
    @emitter
    def emit(builder: Any, vector: Any) -> Any:
        while half := vector.type.count // 2:
            front = pick(builder, vector, list(range(half)))
            vector = builder.fadd(front, pick(builder, vector, list(range(half, 2 * half))))
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float32(_VECTOR), emit


#: `load(matrix, row, column)`: the vector that starts there, in a matrix of float32 or int8.
load = cast(Callable[[Array, int, int], Vector], intrinsic(_load))

#: `store(matrix, row, column, vector)`.
store = cast(Callable[[Floats, int, int, Vector], None], intrinsic(_store))

#: `splat(number)`: a vector with that number in every lane.
splat = cast(Callable[[float], Vector], intrinsic(_splat))

#: `if_greater(one, other, then, otherwise)`: lane by lane, `then if one > other else otherwise`.
if_greater = cast(Callable[[Vector, Vector, Vector, Vector], Vector], intrinsic(_if_greater))

#: `sum_lanes(vector)`.
sum_lanes = cast(Callable[[Vector], float], intrinsic(_sum_lanes))


@inlined
def larger(one: Vector, other: Vector) -> Vector:
    return if_greater(one, other, one, other)
