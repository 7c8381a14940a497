"""Scenes as anti-aliased images and small GIFs. It needs no display, and only Pillow's own font."""

import functools
import io
import itertools
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from omega_env.render import layout
from omega_env.render.layout import Box, Disc, Drawing, Polygon, Segment, Shape, Text, lay_out
from omega_env.render.scene import Scene

_ZOOM = 3  # Pillow does not smooth shapes, so they are drawn larger and averaged down
_TIMES = "×"  # Pillow's font lacks it, so it is drawn as two strokes
_TIMES_WIDTH = 0.58  # ems
_SHARE_LEFT_OF_ANCHOR = {"start": 0.0, "middle": 0.5, "end": 1.0}

_STEP_MILLISECONDS = 400
_LAST_MILLISECONDS = 3000
_BLENDS = (0.5, 0.25, 0.75)
_LEAST_DISTANCE = 16  # any nearer, and Pillow's coarse look-up confuses two colours
_MOST_COLOURS = 255  # the last index is for pixels that stay as they were


def rasterise(drawing: Drawing) -> Image.Image:
    image = Image.new("RGB", (drawing.width * _ZOOM, drawing.height * _ZOOM), drawing.background)
    pen = ImageDraw.Draw(image)
    for shape in drawing.shapes:
        _draw(pen, shape)
    return image.reduce(_ZOOM)


def _draw(pen: ImageDraw.ImageDraw, shape: Shape) -> None:
    match shape:
        case Disc(x, y, radius, fill):
            pen.ellipse(_box(x - radius, y - radius, 2 * radius, 2 * radius), fill)
        case Box(x, y, width, height, corner, fill):
            pen.rounded_rectangle(_box(x, y, width, height), corner * _ZOOM, fill)
        case Polygon(points, fill):
            pen.polygon([_point(*point) for point in points], fill)
        case Segment(start, end, width, fill):
            pen.line([_point(*start), _point(*end)], fill, round(width * _ZOOM))
            for x, y in (start, end):
                _draw(pen, Disc(x, y, width / 2, fill))
        case Text():
            _write(pen, shape)


def _write(pen: ImageDraw.ImageDraw, text: Text) -> None:
    font = _font(round(text.size * _ZOOM))
    runs = text.text.split(_TIMES)
    lengths = [font.getlength(run) / _ZOOM for run in runs]
    times = _TIMES_WIDTH * text.size
    x = text.x - (sum(lengths) + times * (len(runs) - 1)) * _SHARE_LEFT_OF_ANCHOR[text.anchor]
    for number, (run, length) in enumerate(zip(runs, lengths, strict=True)):
        if number:
            _write_times(pen, x + times / 2, text)
            x += times
        pen.text(_point(x, text.baseline), run, text.fill, font, anchor="ls")
        x += length


def _write_times(pen: ImageDraw.ImageDraw, x: float, text: Text) -> None:
    y, arm = text.y + 0.05 * text.size, 0.18 * text.size
    for slope in (arm, -arm):
        width = max(0.07 * text.size, 1 / _ZOOM)
        _draw(pen, Segment((x - arm, y - slope), (x + arm, y + slope), width, text.fill))


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _point(x: float, y: float) -> tuple[int, int]:
    return round(x * _ZOOM - 0.5), round(y * _ZOOM - 0.5)


def _box(x: float, y: float, width: float, height: float) -> tuple[int, int, int, int]:
    """Rounding the size, not the far corner, keeps circles round."""
    left, top = round(x * _ZOOM), round(y * _ZOOM)
    return left, top, left + round(width * _ZOOM) - 1, top + round(height * _ZOOM) - 1


def to_png(scene: Scene) -> bytes:
    file = io.BytesIO()
    rasterise(lay_out(scene)).save(file, "PNG", optimize=True)
    return file.getvalue()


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
    flat = [layout.channels(fill) for fill in dict.fromkeys([*layout.EVERY_COLOUR, *fills])]
    colours: list[tuple[int, ...]] = list(flat)
    for share, (one, other) in itertools.product(_BLENDS, itertools.combinations(flat, 2)):
        blend = tuple(round(a + share * (b - a)) for a, b in zip(one, other, strict=True))
        if all(math.dist(blend, colour) >= _LEAST_DISTANCE for colour in colours):
            colours.append(blend)
    image = Image.new("P", (1, 1))
    image.putpalette(bytes(itertools.chain(*colours[:_MOST_COLOURS])))
    return image
