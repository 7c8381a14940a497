"""What every kind of environment does to render."""

import warnings
from typing import Any

from omega_env.arrays import Array
from omega_env.core.position import Position
from omega_env.render import FRAMES_PER_SECOND, RENDER_MODES, checked_mode, render


def render_metadata() -> dict[str, Any]:
    return {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}


def rendered(position: Position, render_mode: str | None) -> str | Array | None:
    """The mode is checked anew, since callers may assign it."""
    if checked_mode(render_mode) is None:
        warnings.warn("render() shows nothing unless the env has a render_mode", stacklevel=3)
    return render(position, render_mode)
