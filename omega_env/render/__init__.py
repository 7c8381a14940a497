"""Text, SVG and pixels, all drawn from a game's neutral scene.

Each function takes the `Scene` that `Position.scene()` returns, so each draws any game.
"""

import os
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError, one_of
from omega_env._utils.files import save
from omega_env.render.layout import lay_out
from omega_env.render.scene import Scene
from omega_env.render.svg import to_svg
from omega_env.render.text import to_text

__all__ = ["export_game", "to_pixels", "to_svg", "to_text"]

Kind = Literal["gif", "svg", "png"]


def to_pixels(scene: Scene) -> Array:
    """A position as a new RGB array of `uint8`, of shape `(height, width, 3)`.

    The board and the number of players fix that shape, and both sides are multiples of 16, as
    video encoders like. Drawing needs no display and no installed font.
    """
    # Here, so that programs which never draw do not wait for Pillow to load.
    from omega_env.render.raster import rasterise

    return np.array(rasterise(lay_out(scene)))


def export_game(scenes: Sequence[Scene], path: str | os.PathLike[str], kind: Kind) -> None:
    """Write a game as an animation, or its last position as a picture.

    Args:
        scenes: The positions in order, each from `Position.scene()`.
        path: The file to write. One that exists is replaced whole, or else left untouched.
        kind: `"gif"` animates every scene; `"svg"` and `"png"` draw the last.
    """
    one_of("kind of picture", kind, get_args(Kind))
    if not scenes:
        raise InputError("there is no position to draw")
    if kind == "svg":
        data = to_svg(scenes[-1]).encode()
    else:
        from omega_env.render.raster import to_gif, to_png

        data = to_gif(scenes) if kind == "gif" else to_png(scenes[-1])
    save(path, data)
