"""Turning observations and policies, all by one symmetry or each sample by its own."""

import numpy as np
from numpy.typing import ArrayLike

from omega_env.arrays import Array, Ints
from omega_env.errors import InputError, as_array


def shape_ending_in(what: str, values: ArrayLike, end: tuple[int | str, ...]) -> tuple[int, ...]:
    """The shape of `values`, whose last axes must be `end`, where a letter is any length."""
    shape = tuple(getattr(values, "shape", None) or as_array(what, values).shape)
    last = shape[-len(end) :]
    if len(last) < len(end) or any(
        isinstance(wanted, int) and wanted != found for wanted, found in zip(end, last, strict=True)
    ):
        raise InputError(
            f"{what} of this game have the shape (..., {', '.join(map(str, end))}), not {shape}"
        )
    return shape


def gather(values: Array, sources: Ints, symmetry: ArrayLike, axis: int) -> Array:
    """`values` with a negative `axis` reordered by the row of `sources` that `symmetry` picks."""
    picked, samples = as_array("symmetry", symmetry), tuple(values.shape[:axis])
    count = len(sources)
    if picked.dtype.kind not in "iu" or np.any((picked < -count) | (picked >= count)):
        raise InputError(f"a symmetry is a whole number from 0 to {count - 1}, not {symmetry!r}")
    if not picked.ndim:
        return np.asarray(np.take(values, sources[picked], axis=axis))
    if picked.shape != samples[: picked.ndim]:
        raise InputError(
            f"give one symmetry, or one for each sample, of shape {samples}, not {picked.shape}"
        )
    spare = (1,) * (len(samples) - picked.ndim)
    order = sources[picked].reshape(*picked.shape, *spare, sources.shape[1], *(1,) * (-axis - 1))
    return np.take_along_axis(np.asarray(values), order, axis)
