"""Text, SVG and pixels, all drawn from a game's neutral scene.

Each function takes the `Scene` that `Position.scene()` returns, so each draws any game.
"""

from omega_env.arrays import Array
from omega_env.core.position import Position
from omega_env.drawing.svg import to_svg
from omega_env.errors import one_of
from omega_env.render.export import export_game
from omega_env.render.pixels import to_pixels
from omega_env.render.text import to_text

__all__ = ["export_game", "to_pixels", "to_svg", "to_text"]

RENDER_MODES = ("human", "ansi", "rgb_array")
FRAMES_PER_SECOND = 4


def checked_mode(render_mode: str | None) -> str | None:
    return None if render_mode is None else one_of("render_mode", render_mode, RENDER_MODES)


def render(position: Position, render_mode: str | None) -> str | Array | None:
    """What an environment's `render()` returns."""
    if render_mode == "rgb_array":
        return to_pixels(position.scene())
    if render_mode == "ansi":
        return to_text(position.scene())
    if render_mode == "human":
        print(to_text(position.scene()), end="\n\n")
    return None
