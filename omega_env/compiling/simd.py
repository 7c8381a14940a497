"""Three loops over a board, written in LLVM's portable vectors.

The compiler would vectorise them by itself, but it compares whole words where bytes would do,
and finishes one item at a time, which on a board costs more than the rest.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.extending import intrinsic

from omega_env.arrays import Array, Mask, Planes, Row
from omega_env.compiling.numba_internals import cgutils, types

BLOCK = 32  # bytes in a vector; where the processor's are narrower, the compiler splits them
WORD = 8
_LINE = 64

_BYTE, _INDEX = ir.IntType(8), ir.IntType(32)
_Emit = Callable[[Any, int], None]


def _items(context: Any, builder: Any, signature: Any, arguments: Any, position: int) -> Any:
    return context.make_array(signature.args[position])(context, builder, arguments[position])


def _vector_at(builder: Any, array: Any, index: Any, lanes: int) -> Any:
    item = builder.gep(array.data, [index])
    return builder.bitcast(item, ir.VectorType(item.type.pointee, lanes).as_pointer())


def _load(builder: Any, array: Any, index: Any, lanes: int) -> Any:
    return builder.load(_vector_at(builder, array, index, lanes), align=1)


def _store(builder: Any, vector: Any, array: Any, index: Any) -> None:
    builder.store(vector, _vector_at(builder, array, index, vector.type.count), align=1)


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(lanes))(lanes))


def _repeat(builder: Any, value: Any, times: int) -> Any:
    """The bytes of `value`, over and over."""
    once = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INDEX(0))
    length = times * value.type.width // 8
    return builder.bitcast(_pick(builder, once, [0] * times), ir.VectorType(_BYTE, length))


def _in_blocks(builder: Any, count: Any, lanes: int, emit: _Emit, skew: Any = None) -> None:
    """Cover `count` items by `emit(first, lanes)`. The blocks at the ends overlap the others.

    With `skew`, which is less than `lanes`, the blocks between the ends start from there.
    """
    step = count.type(lanes)
    with builder.if_else(builder.icmp_signed(">=", count, step), likely=True) as (enough, few):
        with enough:
            last = builder.sub(count, step)
            emit(count.type(0), lanes)
            second = step if skew is None else skew
            with cgutils.for_range_slice(builder, second, last, step) as (first, _):
                emit(first, lanes)
            emit(last, lanes)
        with few, cgutils.for_range(builder, count) as loop:
            emit(loop.index, 1)


def _mark_either(typing_context: Any, colours: Any, one: Any, other: Any, mask: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = (_items(context, builder, signature, arguments, at) for at in (0, 3))

        def emit(first: Any, lanes: int) -> None:
            found = builder.trunc(_load(builder, source, first, lanes), ir.VectorType(_BYTE, lanes))
            is_one, is_other = (
                builder.icmp_signed("==", found, _repeat(builder, colour, lanes))
                for colour in arguments[1:3]
            )
            _store(builder, builder.zext(builder.or_(is_one, is_other), found.type), target, first)

        _in_blocks(builder, source.nitems, BLOCK, emit)

    return types.void(colours, types.int8, types.int8, mask), build


def _spread(typing_context: Any, colours: Any, bits: Any, wanted: Any, shown: Any, out: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = (_items(context, builder, signature, arguments, at) for at in (0, 4))

        def emit(first: Any, lanes: int) -> None:
            bits, wanted, shown = (_repeat(builder, word, lanes) for word in arguments[1:4])
            items = _load(builder, source, first, lanes)
            halves = builder.bitcast(items, ir.VectorType(_BYTE, 2 * lanes))
            found = _pick(builder, halves, [byte // WORD * 2 for byte in range(WORD * lanes)])
            matches = builder.icmp_signed("==", builder.and_(found, bits), wanted)
            words = builder.select(matches, shown, shown.type(None))
            _store(builder, words, target, builder.mul(first, first.type(WORD)))

        # A store that straddles two cache lines takes twice as long.
        size = source.nitems.type
        to_line = builder.urem(builder.neg(builder.ptrtoint(target.data, size)), size(_LINE))
        skew = builder.udiv(to_line, size(WORD))
        _in_blocks(builder, source.nitems, _LINE // WORD, emit, skew)

    return types.void(colours, types.int64, types.int64, types.int64, out), build


def _copy_block(typing_context: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, target = (_items(context, builder, signature, arguments, at) for at in (0, 2))
        _store(builder, _load(builder, source, arguments[1], BLOCK), target, arguments[3])

    return types.void(source, types.intp, target, types.intp), build


#: `mark_either(colours, one, other, mask)`: `mask[i] = colours[i] in (one, other)`.
mark_either = cast(Callable[[Row, int, int, Mask], None], intrinsic(_mark_either))

#: `spread(colours, bits, wanted, shown, out)`: a word of `out` for each colour. Each byte of it
#: is that byte of `shown` if `colour & bits == wanted` holds for that byte, and else 0.
spread = cast(Callable[[Row, int, int, int, Planes], None], intrinsic(_spread))

#: `copy_block(source, start, target, at)`: `BLOCK` bytes from `source[start:]` to `target[at:]`.
copy_block = cast(Callable[[Array, int, Array, int], None], intrinsic(_copy_block))
