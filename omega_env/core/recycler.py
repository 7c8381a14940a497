"""Large output arrays, without asking the system for fresh pages at every step."""

import weakref

import numpy as np

from omega_env.core.arrays import Planes

_LEAST_BYTES = 2**20  # the allocator itself reuses smaller blocks
_MOST_BLOCKS = 3


class Recycler:
    """Hands out arrays of one shape, reusing the memory of those that nobody holds any more.

    The system zeroes fresh pages, which takes longer than a step and does not spread over
    threads. An array that is still held, or any view of it, is never touched again.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self._shape = rows, columns
        self._lent: list[tuple[Planes, weakref.ref[Planes]]] = []

    def take(self) -> Planes:
        size = self._shape[0] * self._shape[1]
        if size < _LEAST_BYTES:
            return np.empty(self._shape, np.int8)
        free = [index for index, (_, holder) in enumerate(self._lent) if holder() is None]
        block = self._lent.pop(free[0])[0] if free else np.empty(size, np.int8)
        # Going through a memoryview makes every view of `owner` keep it, not `block`, alive.
        owner = np.frombuffer(block.data, np.int8)
        self._lent = [*self._lent[1 - _MOST_BLOCKS :], (block, weakref.ref(owner))]
        return owner.reshape(self._shape)

    def __reduce__(self) -> tuple[type["Recycler"], tuple[int, int]]:
        return Recycler, self._shape
