"""A scene as an array of pixels."""

import numpy as np

from omega_env.arrays import Array
from omega_env.drawing.layout import lay_out
from omega_env.drawing.scene import Scene


def to_pixels(scene: Scene) -> Array:
    """A new uint8 array of shape (height, width, 3), which is the same throughout a game."""
    # Here, so that programs which never draw do not wait for Pillow to load.
    from omega_env.render.raster import rasterise

    return np.array(rasterise(lay_out(scene)))
