"""Scenes as a small animated GIF."""

import io
import itertools
import math
from collections.abc import Sequence

from PIL import Image

from omega_env.drawing import palette
from omega_env.drawing.layout import lay_out
from omega_env.drawing.scene import Scene
from omega_env.render.raster import rasterise

_STEP_MILLISECONDS = 400
_LAST_MILLISECONDS = 3000
_BLENDS = (0.5, 0.25, 0.75)
_LEAST_DISTANCE = 16  # any nearer, and Pillow's coarse look-up confuses two colours
_MOST_COLOURS = 255  # the last index is for pixels that stay as they were


def to_gif(scenes: Sequence[Scene]) -> bytes:
    # With one palette and no dithering, a frame stores only the pixels that changed.
    shared = _palette(scenes[0])
    frames = (
        rasterise(lay_out(scene)).quantize(palette=shared, dither=Image.Dither.NONE)
        for scene in scenes
    )
    file = io.BytesIO()
    next(frames).save(
        file,
        "GIF",
        save_all=True,
        append_images=frames,
        duration=[_STEP_MILLISECONDS] * (len(scenes) - 1) + [_LAST_MILLISECONDS],
        loop=0,
        optimize=True,
    )
    return file.getvalue()


def _palette(scene: Scene) -> Image.Image:
    """Every flat colour exactly, and blends of each pair for the edges between them."""
    fills = [colour.fill for colour in scene.colours]
    flat = [palette.channels(fill) for fill in dict.fromkeys([*palette.EVERY_COLOUR, *fills])]
    colours: list[tuple[int, ...]] = list(flat)
    for share, (one, other) in itertools.product(_BLENDS, itertools.combinations(flat, 2)):
        blend = tuple(round(a + share * (b - a)) for a, b in zip(one, other, strict=True))
        if all(math.dist(blend, colour) >= _LEAST_DISTANCE for colour in colours):
            colours.append(blend)
    image = Image.new("P", (1, 1))
    image.putpalette(bytes(itertools.chain(*colours[:_MOST_COLOURS])))
    return image
