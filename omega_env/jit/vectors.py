"""Vector instructions for compiled code, in LLVM's portable form. None of them checks bounds.

The compiler's own vectorising does not pay on a small network's short rows. On a board it compares
whole words where bytes would do, and finishes one item at a time. Where the processor's vectors are
narrower than ours, the compiler splits them.
"""

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.types import boolean, float32, int8, int16, int64, intp, uint64, void

from omega_env._utils.arrays import Array, Floats
from omega_env.jit import helper, inlined
from omega_env.jit.cache import processor_features
from omega_env.jit.numba_internals import ArrayValue, counting_loop, stack_slot

LANES = 16  # numbers in a vector
BLOCK = 32  # bytes that are copied or compared at once
WORD, CACHE_LINE = 8, 64  # bytes

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_BYTE, _LANE_NUMBER, _LANE_BITS = ir.IntType(8), ir.IntType(32), ir.IntType(LANES)
_FUSED = ("contract",)  # lets a product and a sum become one instruction
ARRAY = None  # in an instruction's signature, an array of any type


class _VectorArray(ArrayValue):
    def load(self, *index: Any, lanes: int = LANES) -> Any:
        return self.builder.load(self._vector_at(index, lanes), align=1)

    def store(self, vector: Any, *index: Any) -> None:
        self.builder.store(vector, self._vector_at(index, vector.type.count), align=1)

    def _vector_at(self, index: tuple[Any, ...], lanes: int) -> Any:
        item = self.pointer(*index)
        return self.builder.bitcast(item, ir.VectorType(item.type.pointee, lanes).as_pointer())


def emitter(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Make `emit(builder, *arguments)` the body of an intrinsic. Arrays come as `_VectorArray`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = (
            _VectorArray(context, builder, kind, value) if hasattr(kind, "ndim") else value
            for kind, value in zip(signature.args, values, strict=True)
        )
        return emit(builder, *arguments)

    return build


def instruction(result: Any, *parameters: Any) -> Callable[[Any], Callable[..., Any]]:
    """A decorator for `emit(builder, *arguments)`. Compiled code calls it without the builder."""

    def define(emit: Callable[..., Any]) -> Any:
        @functools.wraps(emit)
        def typed(context: Any, *given: Any) -> Any:
            kinds = [wanted or kind for wanted, kind in zip(parameters, given, strict=True)]
            return result(*kinds), emitter(emit)

        return intrinsic(typed)

    return define


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """A vector of these lanes of another."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(_LANE_NUMBER, len(lanes))(lanes))


def repeat(builder: Any, value: Any, lanes: int = LANES) -> Any:
    """A vector with `value` in every lane."""
    once = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _LANE_NUMBER(0))
    return _pick(builder, once, [0] * lanes)


class _VectorType(types.Type):
    """`LANES` float32 numbers, in compiled code only. It has `+` and `*`, lane by lane."""


register_model(_VectorType)(functools.partial(models.PrimitiveModel, be_type=_FLOATS))
_VECTOR = _VectorType("Vector")


def aligned_zeros(*shape: int) -> Floats:
    """An array that starts on a cache line: a vector that straddles two takes twice as long."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES, np.float32)
    return memory[-memory.ctypes.data % CACHE_LINE // memory.itemsize :][:size].reshape(shape)


def widened_zeros(*shape: int) -> Floats:
    """`aligned_zeros`, with at least a whole vector in each row."""
    return aligned_zeros(*shape[:-1], max(shape[-1], LANES))


def _define_operator(operation: Callable[..., Any], name: str) -> None:
    def emit(builder: Any, one: Any, other: Any) -> Any:
        return getattr(builder, name)(one, other, flags=_FUSED)

    type_callable(operation)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(operation, _VectorType, _VectorType)(emitter(emit))


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.mul, "fmul")


@instruction(_VECTOR, ARRAY, intp, intp)
def load(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The vector that starts there, in a matrix of float32 or int8."""
    found = matrix.load(row, column)
    return found if found.type == _FLOATS else builder.sitofp(found, _FLOATS)


@instruction(uint64, ARRAY, intp, intp)
def load_word(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    """The `WORD` bytes that start there, as one number."""
    return builder.bitcast(matrix.load(row, column, lanes=WORD), ir.IntType(8 * WORD))


@instruction(void, ARRAY, intp, intp, _VECTOR)
def store(builder: Any, matrix: Any, row: Any, column: Any, vector: Any) -> None:
    matrix.store(vector, row, column)


@instruction(void, ARRAY, intp, intp, _VECTOR)
def add_to(builder: Any, matrix: Any, row: Any, column: Any, vector: Any) -> None:
    matrix.store(builder.fadd(matrix.load(row, column), vector, flags=_FUSED), row, column)


@instruction(_VECTOR, float32)
def splat(builder: Any, number: Any) -> Any:
    return repeat(builder, number)


@instruction(_VECTOR, _VECTOR, _VECTOR, _VECTOR, _VECTOR)
def if_greater(builder: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if one > other else otherwise`."""
    return builder.select(builder.fcmp_ordered(">", one, other), then, otherwise)


@inlined
def larger(one: Any, other: Any) -> Any:
    return if_greater(one, other, one, other)


@instruction(float32, _VECTOR)
def sum_lanes(builder: Any, vector: Any) -> Any:
    while half := vector.type.count // 2:
        front = _pick(builder, vector, list(range(half)))
        vector = builder.fadd(front, _pick(builder, vector, list(range(half, 2 * half))))
    return builder.extract_element(vector, _LANE_NUMBER(0))


_Tile = tuple[int, int]  # rows, and vectors along a row

# At least eight sums, each a register, keep two multipliers busy. So do most tiles of half the
# height, which take the last few rows.
_TILES_WITH_AVX_512 = (6, 3), (8, 2), (8, 1)
_NARROW_TILES = ((4, 1),)


def _emit_tiles(builder: Any, matrices: Sequence[_VectorArray], adds: Any, tile: _Tile) -> None:
    """Work through `out` in tiles whose sums stay in registers."""
    (height, vectors), rows = tile, matrices[0].shape[0]
    with counting_loop(builder, rows.type(0), rows, height) as top:
        are_few = builder.icmp_signed("<=", builder.sub(rows, top), rows.type(height // 2))
        with builder.if_else(are_few) as (few, enough):
            with few:
                _emit_band(builder, matrices, adds, top, (height // 2, vectors))
            with enough:
                _emit_band(builder, matrices, adds, top, tile)


def _emit_band(
    builder: Any, matrices: Sequence[_VectorArray], adds: Any, top: Any, tile: _Tile
) -> None:
    """The tiles that begin at the row `top`. If they hang over the end, they repeat the last."""
    (left, right, out), (height, vectors) = matrices, tile
    (rows, inner), columns, number = left.shape, right.shape[1], top.type
    last = builder.sub(rows, number(1))
    sums = [[stack_slot(builder, _FLOATS) for _ in range(vectors)] for _ in range(height)]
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
            builder.store(builder.select(adds, out.load(row, start), _FLOATS(None)), total)
        with counting_loop(builder, number(0), inner) as step:
            factors = [right.load(step, start) for start in starts]
            for row, line in zip(at, sums, strict=True):
                scale = repeat(builder, builder.load(left.pointer(row, step)))
                for factor, total in zip(factors, line, strict=True):
                    term = builder.fmul(scale, factor, flags=_FUSED)
                    builder.store(builder.fadd(builder.load(total), term, flags=_FUSED), total)
        for total, row, start in places:
            out.store(builder.load(total), row, start)


@instruction(void, ARRAY, ARRAY, ARRAY, boolean)
def _product(builder: Any, left: Any, right: Any, out: Any, adds: Any) -> None:
    """In the first of the tiles that fits a whole number of times in a row."""
    *wide, narrowest = _TILES_WITH_AVX_512 if "+avx512f" in processor_features() else _NARROW_TILES
    columns = right.shape[1]
    with contextlib.ExitStack() as branches:
        for tile in wide:
            left_over = builder.urem(columns, columns.type(tile[1] * LANES))
            fits = builder.icmp_unsigned("==", left_over, columns.type(0))
            then, otherwise = branches.enter_context(builder.if_else(fits))
            with then:
                _emit_tiles(builder, (left, right, out), adds, tile)
            branches.enter_context(otherwise)
        _emit_tiles(builder, (left, right, out), adds, narrowest)


@helper
def multiply(left: Floats, right: Floats, out: Floats) -> None:
    """`out[:len(left)] = left @ right`, where `right` has whole vectors in each row."""
    _product(left, right, out, False)


@helper
def add_product(left: Floats, right: Floats, out: Floats) -> None:
    """`multiply`, with `+=`."""
    _product(left, right, out, True)


@instruction(boolean, ARRAY, ARRAY, ARRAY, intp)
def any_outside(builder: Any, values: Any, low: Any, span: Any, at: Any) -> Any:
    """Whether some `values[i]`, from `at` on, is outside `low[i]` to `low[i] + span[i]`."""
    beyond = builder.icmp_unsigned(">", builder.sub(values.load(at), low.load(at)), span.load(at))
    return builder.icmp_unsigned("!=", builder.bitcast(beyond, _LANE_BITS), _LANE_BITS(0))


@instruction(boolean, ARRAY, intp, intp, ARRAY, intp)
def any_unlike(builder: Any, values: Any, one: Any, other: Any, masks: Any, at: Any) -> Any:
    """Whether `values[one + i]` and `values[other + i]` differ in a bit of `masks.flat[at + i]`."""
    unlike = builder.and_(builder.xor(values.load(one), values.load(other)), masks.load(at))
    bits = ir.IntType(16 * LANES)
    return builder.icmp_unsigned("!=", builder.bitcast(unlike, bits), bits(0))


def count_equal(values: Array, at: int, value: int, skip: int) -> int:
    """How often `value` is in the vector at `at`, past its first `skip`. Python may call it too."""
    return int((values[at + skip : at + LANES] == value).sum())


@emitter
def _emit_count_equal(builder: Any, values: Any, at: Any, value: Any, skip: Any) -> Any:
    equal = builder.icmp_signed("==", values.load(at), repeat(builder, value))
    bits = builder.zext(builder.bitcast(equal, _LANE_BITS), skip.type)
    return builder.ctpop(builder.lshr(bits, skip))


type_callable(count_equal)(lambda _: lambda row, at, value, skip: intp(row, intp, int16, intp))
lower_builtin(count_equal, types.Array, intp, int16, intp)(_emit_count_equal)


@instruction(void, ARRAY, intp, ARRAY, intp)
def copy_block(builder: Any, source: Any, start: Any, target: Any, at: Any) -> None:
    """Copy `BLOCK` bytes from `source[start:]` to `target[at:]`."""
    item = source.pointer(start).type.pointee
    target.store(source.load(start, lanes=BLOCK * 8 // item.width), at)


@instruction(void, ARRAY, intp, ARRAY, intp, ARRAY, intp)
def copy_masked(builder: Any, row: Any, start: Any, out: Any, to: Any, masks: Any, at: Any) -> None:
    """Copy a vector from `row[start:]` to `out[to:]`, with -1 where `masks.flat[at + i]` is 0."""
    out.store(builder.or_(row.load(start), builder.not_(masks.load(at))), to)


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


@instruction(void, ARRAY, int8, int8, ARRAY)
def mark_either(builder: Any, colours: Any, one: Any, other: Any, mask: Any) -> None:
    """`mask[i] = colours[i] in (one, other)`."""

    def emit_block(first: Any, lanes: int) -> None:
        found = builder.trunc(colours.load(first, lanes=lanes), ir.VectorType(_BYTE, lanes))
        is_one = builder.icmp_signed("==", found, repeat(builder, one, lanes))
        is_other = builder.icmp_signed("==", found, repeat(builder, other, lanes))
        mask.store(builder.zext(builder.or_(is_one, is_other), found.type), first)

    _in_blocks(builder, colours.size, BLOCK, emit_block)


@instruction(void, ARRAY, int64, int64, int64, ARRAY)
def spread(builder: Any, colours: Any, bits: Any, wanted: Any, shown: Any, out: Any) -> None:
    """A word of `out` for each colour: byte by byte, `shown` where `colour & bits == wanted`."""

    def emit_block(first: Any, lanes: int) -> None:
        def in_each_word(word: Any) -> Any:
            return builder.bitcast(repeat(builder, word, lanes), ir.VectorType(_BYTE, WORD * lanes))

        halves = builder.bitcast(colours.load(first, lanes=lanes), ir.VectorType(_BYTE, 2 * lanes))
        found = _pick(builder, halves, [byte // WORD * 2 for byte in range(WORD * lanes)])
        tested = builder.and_(found, in_each_word(bits))
        matches = builder.icmp_signed("==", tested, in_each_word(wanted))
        words = builder.select(matches, in_each_word(shown), found.type(None))
        out.store(words, builder.mul(first, first.type(WORD)))

    # A store that straddles two cache lines takes twice as long.
    number = colours.size.type
    address = builder.ptrtoint(out.pointer(number(0)), number)
    skew = builder.udiv(builder.urem(builder.neg(address), number(CACHE_LINE)), number(WORD))
    _in_blocks(builder, colours.size, CACHE_LINE // WORD, emit_block, skew)
