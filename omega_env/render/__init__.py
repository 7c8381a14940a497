"""Text, SVG and pixels, all drawn from a game's neutral scene.

Each function takes the `Scene` that `Position.scene()` returns, so each draws any game.
"""

from omega_env.render.export import export_game, to_pixels
from omega_env.render.svg import to_svg
from omega_env.render.text import to_text

__all__ = ["export_game", "to_pixels", "to_svg", "to_text"]
