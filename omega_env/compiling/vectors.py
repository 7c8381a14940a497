"""Sixteen float32 numbers as one value in compiled code, and a matrix product made of them.

A small network's rows are too short for the compiler's own vectorising, and its matrices too
small for BLAS. Where the processor's vectors are narrower, the compiler splits these.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from omega_env.arrays import Array, Floats
from omega_env.compiling.jit import helper
from omega_env.compiling.numba_internals import cgutils, processor_features, types

LANES = 16

#: In compiled code only. It has `+`, `-` and `*`, lane by lane.
Vector: TypeAlias = Any

_INDEX = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = _FLOATS(None)
_FUSED = ("contract",)
_LINE = 64
_WIDE_TILES = (6, 3), (4, 2), (8, 1)  # rows, and vectors along a row


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_VECTOR = _VectorType()


def aligned_zeros(*shape: int) -> Floats:
    """An array that starts on a cache line: a vector that straddles two takes twice as long."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES, np.float32)
    return memory[-memory.ctypes.data % _LINE // memory.itemsize :][:size].reshape(shape)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def type_it(context: Any) -> Any:
        return lambda one, other: _VECTOR if one == other == _VECTOR else None

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments, flags=_FUSED)

    type_callable(operation)(type_it)
    lower_builtin(operation, _VectorType, _VectorType)(build)


for _operation in (operator.add, operator.iadd):
    _define(_operation, "fadd")
for _operation in (operator.sub, operator.isub):
    _define(_operation, "fsub")
_define(operator.mul, "fmul")


class _Matrix:
    """A two-dimensional array, while code is being generated."""

    def __init__(self, context: Any, builder: Any, numba_type: Any, value: Any) -> None:
        self._builder, self._layout = builder, numba_type.layout
        self._array = context.make_array(numba_type)(context, builder, value)
        self.shape = cgutils.unpack_tuple(builder, self._array.shape)

    def item(self, row: Any, column: Any) -> Any:
        strides = cgutils.unpack_tuple(self._builder, self._array.strides)
        return cgutils.get_item_pointer2(
            None, self._builder, self._array.data, self.shape, strides, self._layout, [row, column]
        )

    def vector(self, row: Any, column: Any) -> Any:
        item = self.item(row, column)
        return self._builder.bitcast(item, ir.VectorType(item.type.pointee, LANES).as_pointer())


def _repeat(builder: Any, number: Any) -> Any:
    once = builder.insert_element(_ZEROS, number, _INDEX(0))
    return builder.shuffle_vector(once, once, ir.VectorType(_INDEX, LANES)(None))


def _load(typing_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = _Matrix(context, builder, matrix, arguments[0])
        found = builder.load(source.vector(*arguments[1:]), align=1)
        return builder.sitofp(found, _FLOATS) if matrix.dtype == types.int8 else found

    return _VECTOR(matrix, types.intp, types.intp), build


def _store(typing_context: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = _Matrix(context, builder, matrix, arguments[0])
        builder.store(arguments[3], target.vector(*arguments[1:3]), align=1)

    return types.void(matrix, types.intp, types.intp, _VECTOR), build


def _splat(typing_context: Any, number: Any) -> Any:
    return _VECTOR(types.float32), lambda _, builder, __, arguments: _repeat(builder, *arguments)


def _if_greater(typing_context: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _VECTOR(*[_VECTOR] * 4), build


def _sum_lanes(typing_context: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [left], count = arguments, LANES
        while count := count // 2:
            halves = (list(range(first, first + count)) for first in (0, count))
            picks = (ir.VectorType(_INDEX, count)(half) for half in halves)
            left = builder.fadd(*(builder.shuffle_vector(left, left, pick) for pick in picks))
        return builder.extract_element(left, _INDEX(0))

    return types.float32(_VECTOR), build


def _emit_product(
    builder: Any, matrices: list[_Matrix], adds: Any, height: int, vectors: int
) -> None:
    """Work through `out` in tiles whose sums stay in registers."""
    left, right, out = matrices
    (rows, inner), columns = left.shape, right.shape[1]
    number = rows.type
    last = builder.sub(rows, number(1))
    sums = [[cgutils.alloca_once(builder, _FLOATS) for _ in range(vectors)] for _ in range(height)]
    with cgutils.for_range_slice(builder, number(0), rows, number(height)) as (top, _):
        # A tile that hangs over the end repeats the last row, which is harmless.
        wanted = (builder.add(top, number(down)) for down in range(height))
        at = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in wanted]
        with cgutils.for_range_slice(builder, number(0), columns, number(vectors * LANES)) as loop:
            starts = [builder.add(loop[0], number(along * LANES)) for along in range(vectors)]
            tile = [
                (total, out.vector(row, start))
                for row, line in zip(at, sums, strict=True)
                for start, total in zip(starts, line, strict=True)
            ]
            for total, place in tile:
                builder.store(builder.select(adds, builder.load(place, align=1), _ZEROS), total)
            with cgutils.for_range(builder, inner) as step:
                factors = [builder.load(right.vector(step.index, s), align=1) for s in starts]
                for row, line in zip(at, sums, strict=True):
                    scale = _repeat(builder, builder.load(left.item(row, step.index)))
                    for factor, total in zip(factors, line, strict=True):
                        term = builder.fmul(scale, factor, flags=_FUSED)
                        builder.store(builder.fadd(builder.load(total), term, flags=_FUSED), total)
            for total, place in tile:
                builder.store(builder.load(total), place, align=1)


def _emit_widest(
    builder: Any, matrices: list[_Matrix], adds: Any, tiles: Sequence[tuple[int, int]]
) -> None:
    """The product in the first of these tiles that fits a whole number of times in a row."""
    (height, vectors), *others = tiles
    if not others:
        _emit_product(builder, matrices, adds, height, vectors)
        return
    columns = matrices[1].shape[1]
    left_over = builder.urem(columns, columns.type(vectors * LANES))
    with builder.if_else(builder.icmp_unsigned("==", left_over, columns.type(0))) as (fits, other):
        with fits:
            _emit_product(builder, matrices, adds, height, vectors)
        with other:
            _emit_widest(builder, matrices, adds, others)


def _build_product(typing_context: Any, left: Any, right: Any, out: Any, adds: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = zip((left, right, out), arguments, strict=False)
        matrices = [_Matrix(context, builder, *pair) for pair in pairs]
        # At least eight sums, each a register, keep two multipliers busy.
        if "+avx512f" in processor_features(context):
            _emit_widest(builder, matrices, arguments[3], _WIDE_TILES)
        else:
            _emit_product(builder, matrices, arguments[3], 4, 1)

    return types.void(left, right, out, types.boolean), build


_product = intrinsic(_build_product)


@helper
def multiply(left: Floats, right: Floats, out: Floats) -> None:
    """`out[:len(left)] = left @ right`, where `right` has whole vectors in each row."""
    _product(left, right, out, False)


@helper
def add_product(left: Floats, right: Floats, out: Floats) -> None:
    """`multiply`, with `+=`."""
    _product(left, right, out, True)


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
