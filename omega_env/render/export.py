"""A scene as an array of pixels, and a game as a picture file."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from omega_env._utils.arrays import Array
from omega_env._utils.errors import InputError, one_of
from omega_env._utils.files import write_atomically
from omega_env.render.layout import lay_out
from omega_env.render.scene import Scene
from omega_env.render.svg import to_svg

__all__ = ["export_game"]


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


Kind = Literal["gif", "svg", "png"]


def export_game(scenes: Sequence[Scene], path: str | os.PathLike[str], kind: Kind) -> None:
    """Write a game as an animation, or its last position as a picture.

    Args:
        scenes: The positions in order, each from `Position.scene()`.
        path: The file to write. One that exists is replaced whole, or else left untouched.
        kind: `"gif"` animates every scene; `"svg"` and `"png"` draw the last.

    Raises:
        InputError: If there is no scene, the kind is unknown, or the file cannot be written.

    Example:
        >>> record = read_records("games.jsonl")[0]
        >>> export_game([position.scene() for position in record.positions()], "game.gif", "gif")
    """
    encode = _ENCODERS[one_of("kind of picture", kind, _ENCODERS)]
    if not scenes:
        raise InputError("there is no position to draw")
    if os.path.isdir(path):
        raise InputError(f"cannot write {path}: it is a folder")
    data = encode(scenes)
    try:
        write_atomically(Path(path), data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


# The imports below wait until they are needed, because they load Pillow.


def _gif(scenes: Sequence[Scene]) -> bytes:
    from omega_env.render.raster import to_gif

    return to_gif(scenes)


def _png(scenes: Sequence[Scene]) -> bytes:
    from omega_env.render.raster import rasterise

    file = io.BytesIO()
    rasterise(lay_out(scenes[-1])).save(file, "PNG", optimize=True)
    return file.getvalue()


def _svg(scenes: Sequence[Scene]) -> bytes:
    return to_svg(scenes[-1]).encode()


_ENCODERS = {"gif": _gif, "svg": _svg, "png": _png}
