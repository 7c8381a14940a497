"""A scene as plain text."""

from omega_env.core.diagram import format_diagram
from omega_env.drawing.scene import Scene


def to_text(scene: Scene) -> str:
    """A position as plain text.

    Args:
        scene: From `Position.scene()`.

    Returns:
        The board with its coordinates, a line for each score, and whose step it is or the
        result. `Position.from_diagram` reads the board back.

    Example:
        >>> text = to_text(Position(make_game("omega", size=3)).scene())
        >>> text.splitlines()[-1]
        'White to place a white stone'
    """
    scores = [
        f"{scene.colours[score.colour - 1].name} (player_{score.player}): {score.text}"
        for score in scene.scores
    ]
    return "\n".join([format_diagram(scene), "", *scores, scene.status])
