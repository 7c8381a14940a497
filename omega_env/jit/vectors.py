"""Vector instructions for compiled code, in LLVM's portable form. None of them checks bounds.

A small network's rows are too short for the compiler's own vectorising.

The compiler would vectorise them by itself, but it compares whole words where bytes would do,
and finishes one item at a time, which on a board costs more than the rest.

Where the processor's vectors are narrower than these, the compiler splits them.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from omega_env._utils.arrays import Array, Floats, Mask, Planes, Row
from omega_env.jit import helper, inlined
from omega_env.jit.cache import processor
from omega_env.jit.numba_internals import ArrayValue, counting_loop, stack_slot

__all__ = [
    "BLOCK",
    "LANES",
    "WORD",
    "Vector",
    "add_product",
    "aligned_zeros",
    "any_outside",
    "any_unlike",
    "copy_block",
    "copy_lanes",
    "copy_masked",
    "count_equal",
    "if_greater",
    "larger",
    "load",
    "mark_either",
    "multiply",
    "splat",
    "spread",
    "store",
    "sum_lanes",
]
LANES = 16  # numbers in a vector
CACHE_LINE = 64  # bytes

_LANE_NUMBER = ir.IntType(32)


class VectorArray(ArrayValue):
    """An array whose items are read and written a vector at a time."""

    def load(self, *index: Any, lanes: int = LANES) -> Any:
        return self.builder.load(self._vector_at(index, lanes), align=1)

    def store(self, vector: Any, *index: Any) -> None:
        self.builder.store(vector, self._vector_at(index, vector.type.count), align=1)

    def _vector_at(self, index: tuple[Any, ...], lanes: int) -> Any:
        item = self.pointer(*index)
        return self.builder.bitcast(item, ir.VectorType(item.type.pointee, lanes).as_pointer())


def emitter(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make `emit(builder, *arguments)` the body of an intrinsic. Arrays come as `VectorArray`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = (
            VectorArray(context, builder, kind, value) if hasattr(kind, "ndim") else value
            for kind, value in zip(signature.args, values, strict=True)
        )
        return emit(builder, *arguments)

    return build


def pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """A vector of these lanes of another."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE_NUMBER, len(lanes))(lanes))


def repeat(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """A vector with `value` in every lane."""
    once = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _LANE_NUMBER(0))
    return pick(builder, once, [0] * lanes)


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


_Tile = tuple[int, int]  # rows, and vectors along a row

# At least eight sums, each a register, keep two multipliers busy.
_TILES_WITH_AVX_512 = (6, 3), (4, 2), (8, 1)
_NARROW_TILES = ((4, 1),)


def _emit_tiles(builder: Any, matrices: Sequence[VectorArray], adds: Any, tile: _Tile) -> None:
    """Work through `out` in tiles whose sums stay in registers."""
    (left, right, out), (height, vectors) = matrices, tile
    (rows, inner), columns = left.shape, right.shape[1]
    number = rows.type
    last = builder.sub(rows, number(1))
    sums = [[stack_slot(builder, FLOATS) for _ in range(vectors)] for _ in range(height)]
    with counting_loop(builder, number(0), rows, height) as top:
        # A tile that hangs over the end repeats the last row, which is harmless.
        wanted = (builder.add(top, number(down)) for down in range(height))
        at = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in wanted]
        with counting_loop(builder, number(0), columns, vectors * LANES) as first:
            starts = [builder.add(first, number(along * LANES)) for along in range(vectors)]
            places = [
                (total, row, start)
                for row, line in zip(at, sums, strict=True)
                for start, total in zip(starts, line, strict=True)
            ]
            for total, row, start in places:
                builder.store(builder.select(adds, out.load(row, start), FLOATS(None)), total)
            with counting_loop(builder, number(0), inner) as step:
                factors = [right.load(step, start) for start in starts]
                for row, line in zip(at, sums, strict=True):
                    scale = repeat(builder, builder.load(left.pointer(row, step)))
                    for factor, total in zip(factors, line, strict=True):
                        term = builder.fmul(scale, factor, flags=FUSED)
                        builder.store(builder.fadd(builder.load(total), term, flags=FUSED), total)
            for total, row, start in places:
                out.store(builder.load(total), row, start)


def _emit_widest(
    builder: Any, matrices: Sequence[VectorArray], adds: Any, tiles: Sequence[_Tile]
) -> None:
    """The product in the first of these tiles that fits a whole number of times in a row."""
    tile, *others = tiles
    if not others:
        _emit_tiles(builder, matrices, adds, tile)
        return
    columns = matrices[1].shape[1]
    left_over = builder.urem(columns, columns.type(tile[1] * LANES))
    with builder.if_else(builder.icmp_unsigned("==", left_over, columns.type(0))) as (fits, other):
        with fits:
            _emit_tiles(builder, matrices, adds, tile)
        with other:
            _emit_widest(builder, matrices, adds, others)


def _typed_product(typing_context: Any, left: Any, right: Any, out: Any, adds: Any) -> Any:
    @emitter
    def emit(builder: Any, left: Any, right: Any, out: Any, adds: Any) -> None:
        is_wide = "+avx512f" in processor().features
        tiles = _TILES_WITH_AVX_512 if is_wide else _NARROW_TILES
        _emit_widest(builder, (left, right, out), adds, tiles)

    return types.void(left, right, out, types.boolean), emit


_product = intrinsic(_typed_product)


@helper
def multiply(left: Floats, right: Floats, out: Floats) -> None:
    """`out[:len(left)] = left @ right`, where `right` has whole vectors in each row."""
    _product(left, right, out, False)


@helper
def add_product(left: Floats, right: Floats, out: Floats) -> None:
    """`multiply`, with `+=`."""
    _product(left, right, out, True)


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


BLOCK = 32  # bytes that are copied or compared at once
WORD = 8

_BYTE = ir.IntType(8)


def _bytes_of(builder: Any, vector: Any) -> Any:
    length = vector.type.count * vector.type.element.width // 8
    return builder.bitcast(vector, ir.VectorType(_BYTE, length))


def _in_blocks(
    builder: Any, count: Any, lanes: int, emit: Callable[[Any, int], None], skew: Any = None
) -> None:
    """Cover `count` items by `emit(first, lanes)`. The blocks at the ends overlap the others.

    With `skew`, which is less than `lanes`, the blocks between the ends start from there.
    """
    zero, step = count.type(0), count.type(lanes)
    with builder.if_else(builder.icmp_signed(">=", count, step), likely=True) as (enough, few):
        with enough:
            last = builder.sub(count, step)
            emit(zero, lanes)
            with counting_loop(builder, step if skew is None else skew, last, lanes) as first:
                emit(first, lanes)
            emit(last, lanes)
        with few, counting_loop(builder, zero, count) as first:
            emit(first, 1)


def _mark_either(typing_context: Any, colours: Any, one: Any, other: Any, mask: Any) -> Any:
    @emitter
    def emit(builder: Any, colours: Any, one: Any, other: Any, mask: Any) -> None:
        def emit_block(first: Any, lanes: int) -> None:
            found = builder.trunc(colours.load(first, lanes=lanes), ir.VectorType(_BYTE, lanes))
            is_one = builder.icmp_signed("==", found, repeat(builder, one, lanes))
            is_other = builder.icmp_signed("==", found, repeat(builder, other, lanes))
            mask.store(builder.zext(builder.or_(is_one, is_other), found.type), first)

        _in_blocks(builder, colours.size, BLOCK, emit_block)

    return types.void(colours, types.int8, types.int8, mask), emit


def _spread(typing_context: Any, colours: Any, bits: Any, wanted: Any, shown: Any, out: Any) -> Any:
    @emitter
    def emit(builder: Any, colours: Any, bits: Any, wanted: Any, shown: Any, out: Any) -> None:
        def emit_block(first: Any, lanes: int) -> None:
            def in_each_word(word: Any) -> Any:
                return _bytes_of(builder, repeat(builder, word, lanes))

            halves = _bytes_of(builder, colours.load(first, lanes=lanes))
            found = pick(builder, halves, [byte // WORD * 2 for byte in range(WORD * lanes)])
            tested = builder.and_(found, in_each_word(bits))
            matches = builder.icmp_signed("==", tested, in_each_word(wanted))
            words = builder.select(matches, in_each_word(shown), found.type(None))
            out.store(words, builder.mul(first, first.type(WORD)))

        # A store that straddles two cache lines takes twice as long.
        number = colours.size.type
        address = builder.ptrtoint(out.pointer(number(0)), number)
        skew = builder.udiv(builder.urem(builder.neg(address), number(CACHE_LINE)), number(WORD))
        _in_blocks(builder, colours.size, CACHE_LINE // WORD, emit_block, skew)

    return types.void(colours, types.int64, types.int64, types.int64, out), emit


def _copy_block(typing_context: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    @emitter
    def emit(builder: Any, source: Any, start: Any, target: Any, at: Any) -> None:
        target.store(source.load(start, lanes=BLOCK), at)

    return types.void(source, types.intp, target, types.intp), emit


#: `mark_either(colours, one, other, mask)`: `mask[i] = colours[i] in (one, other)`.
mark_either = cast(Callable[[Row, int, int, Mask], None], intrinsic(_mark_either))

#: `spread(colours, bits, wanted, shown, out)`: a word of `out` for each colour. Each byte of it
#: is that byte of `shown` if `colour & bits == wanted` holds for that byte, and else 0.
spread = cast(Callable[[Row, int, int, int, Planes], None], intrinsic(_spread))

#: `copy_block(source, start, target, at)`: `BLOCK` bytes from `source[start:]` to `target[at:]`.
copy_block = cast(Callable[[Array, int, Array, int], None], intrinsic(_copy_block))
