"""A run's learning curve."""

import io
import time
from collections.abc import Sequence

from omega_env.files import write_atomically
from omega_training.runs.callbacks import Callback
from omega_training.runs.run import DRAWS, WINS, Figures, Run

_SECONDS_BETWEEN_CURVES = 60


class Curve(Callback):
    """Drawing is slow, so it keeps up only with a save now and then, and with the last."""

    def on_start(self, run: Run) -> None:
        self._saved, self._drawn = len(run.history), 0
        self._drawn_at = time.monotonic()

    def on_save(self, run: Run) -> None:
        self._saved = len(run.history)
        if time.monotonic() - self._drawn_at >= _SECONDS_BETWEEN_CURVES:
            self.on_end(run)

    def on_end(self, run: Run) -> None:
        if self._saved > self._drawn:
            game, self._drawn_at = run.game, time.monotonic()
            title = f"{game.title}, {game.cells} cells, {game.players} players"
            write_atomically(run.folder.curve, draw_curve(run.history[: self._saved], title))
            self._drawn = self._saved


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
