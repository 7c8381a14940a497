"""A run's learning curve."""

import io
from collections.abc import Sequence

from omega_training.runs.run import DRAWS, WINS, Figures


def draw_curve(history: Sequence[Figures], title: str) -> bytes:
    """A PNG of the shares of games won and drawn, against steps."""
    from matplotlib.figure import Figure  # slow to import, and a run needs it only at its end
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    for key in {key: 0 for row in history for key in row if key.startswith(WINS)}:
        opponent = key.removeprefix(WINS)
        rows = [row for row in history if key in row]
        steps = [row["steps"] for row in rows]
        name = opponent.replace("$", r"\$")  # a pair of them would start a formula
        [line] = axes.plot(steps, [row[key] for row in rows], ".-", label=f"wins v {name}")
        if any(draws := [row[DRAWS + opponent] for row in rows]):
            axes.plot(steps, draws, ":", color=line.get_color(), label=f"draws v {name}")
    axes.set(
        title=title, xlabel="steps", ylabel="share of games", ylim=(-0.02, 1.02), xlim=(0, None)
    )
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()
