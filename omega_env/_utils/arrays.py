"""Names for the arrays that pass between Python and compiled code."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Row: TypeAlias = NDArray[np.int16]  # one position; see `row.py`
Rows: TypeAlias = NDArray[np.int16]  # (games, row length)
Mask: TypeAlias = NDArray[np.int8]  # 1 for each legal action
Planes: TypeAlias = NDArray[np.int8]
Stream: TypeAlias = NDArray[np.uint64]  # a generator's state, in element 0
Streams: TypeAlias = NDArray[np.uint64]  # (games, at least 1)
Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Flags: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]
