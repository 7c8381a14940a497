"""A game as a picture file."""

import io
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from omega_env.drawing.layout import lay_out
from omega_env.drawing.scene import Scene
from omega_env.drawing.svg import to_svg
from omega_env.errors import InputError, one_of
from omega_env.files import write_atomically

__all__ = ["export_game"]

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
    from omega_env.render.gif import to_gif

    return to_gif(scenes)


def _png(scenes: Sequence[Scene]) -> bytes:
    from omega_env.render.raster import rasterise

    file = io.BytesIO()
    rasterise(lay_out(scenes[-1])).save(file, "PNG", optimize=True)
    return file.getvalue()


def _svg(scenes: Sequence[Scene]) -> bytes:
    return to_svg(scenes[-1]).encode()


_ENCODERS = {"gif": _gif, "svg": _svg, "png": _png}
