"""Vector instructions for compiled code, in LLVM's portable form. None of them checks bounds.

Where the processor's vectors are narrower than these, the compiler splits them.
"""

from omega_env.compiling.vectors.boards import BLOCK, WORD, copy_block, mark_either, spread
from omega_env.compiling.vectors.emitting import LANES
from omega_env.compiling.vectors.floats import (
    Vector,
    aligned_zeros,
    if_greater,
    larger,
    load,
    splat,
    store,
    sum_lanes,
)
from omega_env.compiling.vectors.products import add_product, multiply
from omega_env.compiling.vectors.rows import (
    any_outside,
    any_unlike,
    copy_lanes,
    copy_masked,
    count_equal,
)

__all__ = [
    "BLOCK",
    "LANES",
    "WORD",
    "Vector",
    "add_product",
    "aligned_zeros",
    "any_outside",
    "any_unlike",
    "copy_block",
    "copy_lanes",
    "copy_masked",
    "count_equal",
    "if_greater",
    "larger",
    "load",
    "mark_either",
    "multiply",
    "splat",
    "spread",
    "store",
    "sum_lanes",
]
