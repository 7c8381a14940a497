"""What the vector instructions share. All of it runs while code is being generated."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from omega_env.compiling.numba_internals import ArrayValue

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
