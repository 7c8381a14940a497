"""Loops over a board that write the bytes of masks and planes.

The compiler would vectorise them by itself, but it compares whole words where bytes would do,
and finishes one item at a time, which on a board costs more than the rest.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from omega_env.arrays import Array, Mask, Planes, Row
from omega_env.compiling.numba_internals import counting_loop
from omega_env.compiling.vectors.emitting import CACHE_LINE, emitter, pick, repeat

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
