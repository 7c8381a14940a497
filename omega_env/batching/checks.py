"""Checks of the arrays that callers pass, and that their functions return."""

import reprlib

import numpy as np

from omega_env.arrays import Array
from omega_env.errors import InputError


def returned_array(source: str, returned: object) -> Array:
    """What a user's function returned, as an array of real numbers."""
    try:
        array = np.asarray(returned)
        if array.dtype == object and returned is not None:  # scores past 64 bits
            array = array.astype(np.float64)
    except (TypeError, ValueError):
        array = np.asarray(None)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{source} returned {reprlib.repr(returned)}; return an array of numbers")
    return array
