"""A scene as an array of pixels."""

import numpy as np

from omega_env.arrays import Array
from omega_env.drawing.layout import lay_out
from omega_env.drawing.scene import Scene


def to_pixels(scene: Scene) -> Array:
    """A position as an image. Drawing needs no display and no installed font.

    Args:
        scene: From `Position.scene()`.

    Returns:
        A new RGB array of `uint8`, of shape `(height, width, 3)`. The board and the number of
        players fix that shape, and both sides are multiples of 16, as video encoders like.

    Example:
        >>> frame = to_pixels(Position(make_game("omega")).scene())
        >>> frame.shape[-1]
        3
    """
    # Here, so that programs which never draw do not wait for Pillow to load.
    from omega_env.render.raster import rasterise

    return np.array(rasterise(lay_out(scene)))
