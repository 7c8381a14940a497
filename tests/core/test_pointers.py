"""Named tuples that go as one pointer, and kernels that are called by their addresses."""

from typing import Any, NamedTuple

import numpy as np
import pytest
from numba.core.errors import TypingError

from omega_env.jit import kernel
from omega_env.jit.numba_internals import RulesRecord, RulesType
from omega_env.jit.pointers import call, linked, packed


class Inner(NamedTuple):
    matrix: Any
    factor: int


class Outer(NamedTuple):
    inner: Inner
    scale: Any


@kernel
def scale(inner, out):
    for row in range(len(inner.matrix)):
        out[row] = inner.matrix[row, -1] * inner.factor


@kernel
def scale_by_address(outer, out):
    call(outer.scale, outer.inner, out)


def outer_for(matrix):
    inner = packed(Inner(matrix, -3))
    return packed(Outer(inner, linked(scale, inner, np.zeros(0))))


@pytest.mark.parametrize("step", [1, -2])
def test_a_linked_kernel_reads_the_fields_of_a_packed_tuple(step):
    matrix = np.arange(20, dtype=np.int16).reshape(5, 4)[::step, ::step]
    out = np.zeros(len(matrix))
    scale_by_address(outer_for(matrix), out)
    np.testing.assert_array_equal(out, -3 * matrix[:, -1])


def test_a_call_with_another_type_of_argument_does_not_compile():
    with pytest.raises(TypingError):
        scale_by_address(outer_for(np.ones((2, 2), np.int16)), np.zeros(2, np.float32))


@kernel
def read_cells(rules, out):
    out[0] = rules.cells


@kernel
def read_by_address(read, rules, out):
    call(read, rules, out)


@kernel
def read_by_name(rules, out):
    read_cells(rules, out)


@pytest.mark.filterwarnings("error")
def test_games_whose_records_have_the_same_fields_are_kept_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    dtype, out = np.dtype([("cells", np.int64)], align=True), np.zeros(1)
    for cells in (3, 4):
        rules = RulesRecord(np.array((cells,), dtype), RulesType("game", str(cells), dtype))
        read_by_address(linked(read_cells, rules, out), rules, out)
        assert out[0] == cells
        read_by_name(rules, again := np.zeros(1))
        assert again[0] == cells
