"""Large output arrays, without asking the system for fresh pages at every step."""

import weakref
from collections import deque

import numpy as np

from omega_env._utils.arrays import Planes

_LEAST_BYTES = 2**20  # the allocator itself reuses smaller blocks
_MOST_BLOCKS = 3


class Recycler:
    """Hands out arrays of one shape, reusing the memory of those that nobody holds any more.

    The system zeroes fresh pages, which takes longer than a step and does not spread over
    threads. An array that is still held, or any view of it, is never touched again.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self._shape = rows, columns
        self._lent: deque[tuple[memoryview, weakref.ref[Planes]]] = deque(maxlen=_MOST_BLOCKS)

    def take(self) -> Planes:
        size = self._shape[0] * self._shape[1]
        if size < _LEAST_BYTES:
            return np.empty(self._shape, np.int8)
        block = self._free_block(size)
        # Going through a memoryview makes every view of `owner` keep it, not the block, alive.
        owner = np.frombuffer(block, np.int8)
        self._lent.append((block, weakref.ref(owner)))
        return owner.reshape(self._shape)

    def _free_block(self, size: int) -> memoryview:
        for index, (block, holder) in enumerate(self._lent):
            if holder() is None:
                del self._lent[index]
                return block
        return np.empty(size, np.int8).data

    def __reduce__(self) -> tuple[type["Recycler"], tuple[int, int]]:
        return Recycler, self._shape
