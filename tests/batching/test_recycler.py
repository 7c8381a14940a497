import copy

import numpy as np
import pytest

from omega_env import make_batch
from omega_env.batching.batch import Recycler

HOLDERS = {
    "the array": lambda array: array,
    "a view of a view": lambda array: array[3:].T[::2],
    "a memoryview": lambda array: memoryview(array[5]),
    "a DLPack export": lambda array: np.from_dlpack(array[5]),
}


def test_memory_that_nobody_holds_is_used_again():
    recycler = Recycler(1024, 2048)
    address = recycler.take().ctypes.data
    elsewhere = np.empty((1024, 2048), np.int8)  # which would take it, had it been freed
    assert recycler.take().ctypes.data == address != elsewhere.ctypes.data


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_memory_that_is_held_in_any_way_never_changes(hold):
    recycler = Recycler(1024, 2048)
    array = recycler.take()
    array[:] = 1
    held = hold(array)
    del array
    for _ in range(6):
        recycler.take()[:] = 2
    assert np.all(np.asarray(held) == 1)


def test_a_large_batch_keeps_its_old_observations_and_can_be_copied():
    batch = make_batch("omega", 4096, size=5)
    batch.reset(seed=0)
    kept = [batch.step(np.full(4096, cell)).observation[-1] for cell in range(6)]
    assert [planes[..., :2].sum() for planes in kept] == [1, 2, 3, 4, 5, 6]
    actions = np.full(4096, 9)
    np.testing.assert_equal(copy.deepcopy(batch).step(actions), batch.step(actions))
