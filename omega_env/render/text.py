"""A scene as plain text."""

from omega_env.core.diagram import format_diagram
from omega_env.drawing.scene import Scene


def to_text(scene: Scene) -> str:
    scores = [
        f"{scene.colours[score.colour - 1].name} (player_{score.player}): {score.text}"
        for score in scene.scores
    ]
    return "\n".join([format_diagram(scene), "", *scores, scene.status])
