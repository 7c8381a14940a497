"""A scene as SVG."""

from html import escape

from omega_env.drawing.layout import lay_out
from omega_env.drawing.scene import Scene
from omega_env.drawing.shapes import Box, Disc, Line, Polygon, Shape, Text


def to_svg(scene: Scene) -> str:
    """A position as a vector drawing.

    Args:
        scene: From `Position.scene()`.

    Returns:
        A whole SVG document. It has no ids or style sheet, so many can share one page or notebook.

    Example:
        >>> to_svg(Position(make_game("omega")).scene())[:4]
        '<svg'
    """
    width, height, background, shapes = lay_out(scene)
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" '
            'font-family="Helvetica, Arial, sans-serif" stroke-linecap="round">',
            f"<title>{escape(scene.status)}</title>",
            *map(_element, (Box(0, 0, width, height, 0, background), *shapes)),
            "</svg>\n",
        ]
    )


def _element(shape: Shape) -> str:
    match shape:
        case Disc(x, y, radius, fill):
            return _tag("circle", cx=x, cy=y, r=radius, fill=fill)
        case Box(x, y, width, height, corner, fill):
            return _tag("rect", x=x, y=y, width=width, height=height, rx=corner, fill=fill)
        case Polygon(points, fill):
            corners = " ".join(f"{_plain(x)},{_plain(y)}" for x, y in points)
            return _tag("polygon", points=corners, fill=fill)
        case Line((x1, y1), (x2, y2), width, fill):
            return _tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=fill, stroke_width=width)
        case Text(x, _, text, size, fill, anchor):
            y = shape.baseline
            return _tag("text", text, x=x, y=y, fill=fill, font_size=size, text_anchor=anchor)


def _tag(name: str, content: str = "", **attributes: float | str) -> str:
    pairs = " ".join(f'{key.replace("_", "-")}="{_plain(v)}"' for key, v in attributes.items())
    return f"<{name} {pairs}>{escape(content)}</{name}>" if content else f"<{name} {pairs}/>"


def _plain(value: float | str) -> str:
    return escape(value) if isinstance(value, str) else f"{round(value, 1):g}"
