"""Copies of `LANES` neighbouring int16 values, each one vector long. They check no bounds."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.extending import intrinsic

from omega_env.arrays import Array
from omega_env.compiling.lanes import LANES
from omega_env.compiling.numba_internals import types

_POINTER = ir.VectorType(ir.IntType(16), LANES).as_pointer()


def _build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """The arguments come in pairs, each an array and an index into it."""
    source, target, *masks = (
        builder.bitcast(
            builder.gep(context.make_array(kind)(context, builder, array).data, [index]), _POINTER
        )
        for kind, array, index in zip(
            signature.args[::2], arguments[::2], arguments[1::2], strict=True
        )
    )
    values = builder.load(source, align=2)
    for mask in masks:
        values = builder.or_(values, builder.not_(builder.load(mask, align=2)))
    builder.store(values, target, align=2)


def _copy_lanes(typing_context: Any, source: Any, start: Any, target: Any, to: Any) -> Any:
    return types.void(source, types.intp, target, types.intp), _build


def _copy_masked(
    typing_context: Any, source: Any, start: Any, target: Any, to: Any, masks: Any, at: Any
) -> Any:
    return types.void(source, types.intp, target, types.intp, masks, types.intp), _build


#: `copy_lanes(source, start, target, to)`.
copy_lanes = cast(Callable[[Array, int, Array, int], None], intrinsic(_copy_lanes))

#: `copy_masked(source, start, target, to, masks, at)` writes -1 where `masks[at + i]` is 0.
copy_masked = cast(Callable[[Array, int, Array, int, Array, int], None], intrinsic(_copy_masked))
