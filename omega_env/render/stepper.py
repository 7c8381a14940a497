"""A game as HTML that can be stepped through with no script, and so in any notebook.

Each step has a radio button, and the one that is checked sets the CSS variable `--step`. A shape is
drawn once, with the steps for which it shows. There are no ids, so a page can hold many games.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import resources
from xml.etree.ElementTree import Element

from omega_env._utils.text import notebook_html, tag
from omega_env.render.layout import Shape, lay_out
from omega_env.render.scene import Scene
from omega_env.render.svg import shape_element, svg_element
from omega_env.render.text import to_text

# Without the last, JupyterLab keeps the arrow keys for itself.
_BUTTON = {"type": "radio", "name": "s", "data-lm-suppress-shortcuts": ""}


@dataclass(eq=False)
class _Appearance:
    shape: Shape
    first: int
    last: int


def to_stepper(scenes: Sequence[Scene], moves: Sequence[str], heading: str) -> str:
    """It opens at the last scene. Each of the `moves` leads from one scene to the next."""
    drawings, last = [lay_out(scene) for scene in scenes], len(moves)
    shown = _appearances(drawing.shapes for drawing in drawings)
    groups = [
        tag("g", *(shape_element(one.shape) for one in group), style=f"--a:{first};--z:{until}")
        for (first, until), group in itertools.groupby(shown, lambda one: (one.first, one.last))
    ]
    titles = ["Start", *(f"Step {step} of {last}: {move}" for step, move in enumerate(moves, 1))]
    buttons = [tag("input", **_BUTTON, value=step) for step in range(last + 1)]
    buttons[-1].set("checked", "")
    labels = (tag("label", one, title=title) for one, title in zip(buttons, titles, strict=True))
    board = svg_element(drawings[-1], heading, groups)
    # A form keeps its buttons apart from those of other games, and "dialog" submits nothing.
    form = tag("form", board, tag("div", *labels), method="dialog", hidden="hidden")

    css = resources.files(__package__).joinpath("stepper.css").read_text("utf-8")
    steps = "".join(f'&:has([value="{n}"]:checked){{--step:{n}}}' for n in range(last + 1))
    diagram = Element("pre")  # all that shows if a notebook strips the style
    diagram.text = to_text(scenes[-1])
    return notebook_html(
        "omega-game", f"{css}.omega-game{{{steps}}}", tag("p", heading), form, diagram
    )


def _appearances(frames: Iterable[Sequence[Shape]]) -> list[_Appearance]:
    """From the back to the front. A new shape goes just in front of the one before it."""
    ordered: list[_Appearance] = []
    previous: dict[Shape, _Appearance] = {}
    for step, shapes in enumerate(frames):
        current, behind = {}, None
        for shape in shapes:
            if (appearance := previous.pop(shape, None)) is None:
                appearance = _Appearance(shape, step, step)
                ordered.insert(ordered.index(behind) + 1 if behind else 0, appearance)
            appearance.last = step
            current[shape] = behind = appearance
        previous = current
    return ordered
