"""The product of two matrices that are too small for BLAS."""

from collections.abc import Sequence
from typing import Any

from numba import types
from numba.extending import intrinsic

from omega_env.arrays import Floats
from omega_env.compiling.cache import processor
from omega_env.compiling.jit import helper
from omega_env.compiling.numba_internals import counting_loop, stack_slot
from omega_env.compiling.vectors.emitting import LANES, VectorArray, emitter, repeat
from omega_env.compiling.vectors.floats import FLOATS, FUSED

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
