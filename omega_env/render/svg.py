"""A scene as SVG."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, indent, tostring

from omega_env._utils.text import tag
from omega_env.render.layout import Box, Disc, Drawing, Polygon, Segment, Shape, Text, lay_out
from omega_env.render.scene import Scene


def to_svg(scene: Scene) -> str:
    """A whole SVG document. It has no ids or style sheet, so many can share one page."""
    drawing = to_element(scene)
    indent(drawing, "")
    return tostring(drawing, encoding="unicode") + "\n"


def to_element(scene: Scene) -> Element:
    drawing = lay_out(scene)
    return svg_element(drawing, scene.status, map(shape_element, drawing.shapes))


def svg_element(drawing: Drawing, title: str, content: Iterable[Element]) -> Element:
    width, height = drawing.width, drawing.height
    return tag(
        "svg",
        tag("title", title),
        shape_element(Box(0, 0, width, height, 0, drawing.background)),
        *content,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        font_family="Helvetica, Arial, sans-serif",
        stroke_linecap="round",
    )


def shape_element(shape: Shape) -> Element:
    match shape:
        case Disc(x, y, radius, fill):
            return tag("circle", cx=x, cy=y, r=radius, fill=fill)
        case Box(x, y, width, height, corner, fill):
            return tag("rect", x=x, y=y, width=width, height=height, rx=corner, fill=fill)
        case Polygon(points, fill):
            corners = " ".join(f"{round(x, 1):g},{round(y, 1):g}" for x, y in points)
            return tag("polygon", points=corners, fill=fill)
        case Segment((x1, y1), (x2, y2), width, fill):
            return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=fill, stroke_width=width)
        case Text(x, _, text, size, fill, anchor):
            y = shape.baseline
            return tag("text", text, x=x, y=y, fill=fill, font_size=size, text_anchor=anchor)
