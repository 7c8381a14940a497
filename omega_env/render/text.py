"""A scene as plain text."""

from omega_env.render.scene import Scene

EMPTY = "."


def format_diagram(scene: Scene) -> str:
    symbols = [EMPTY, *(colour.symbol for colour in scene.colours)]
    items = [(cell.x, cell.y, symbols[cell.colour]) for cell in scene.cells]
    items += [(label.x, label.y, label.text) for label in scene.labels]
    left, top = min(x for x, _, _ in items), min(y for _, y, _ in items)
    x_step, y_step = scene.text_step
    # Two-digit labels would run together at the usual spacing.
    pitch = 2 * max(len(text) for _, _, text in items)
    lines: dict[int, str] = {}
    for x, y, text in sorted(items):
        line = round((y - top) / y_step)
        lines[line] = lines.get(line, "").ljust(round((x - left) / x_step * pitch)) + text
    return "\n".join(lines.get(line, "") for line in range(max(lines) + 1))


def to_text(scene: Scene) -> str:
    """The board, each score and whose step it is. `Position.from_diagram` reads the board back."""
    scores = [
        f"{scene.colours[score.colour - 1].name} (player_{score.player}): {score.text}"
        for score in scene.scores
    ]
    return "\n".join([format_diagram(scene), "", *scores, scene.status])
