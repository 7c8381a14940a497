"""A run's learning curve."""

import io
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from omega_env.files import write_atomically
from omega_training.runs.callbacks import Callback
from omega_training.runs.run import DRAWS, RATING, RATING_KEYS, WINS, Figures, Run

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
    """A PNG of the rating, where there is one, and of the games won and drawn, against steps."""
    from matplotlib.figure import Figure  # slow to import, and a run needs it only at its end
    from matplotlib.ticker import EngFormatter

    rated = [row for row in history if RATING in row]
    figure = Figure(figsize=(7, 6 if rated else 4), dpi=120, layout="constrained")
    panels = figure.subplots(2 if rated else 1, sharex=True, squeeze=False)[:, 0]
    if rated:
        _draw_rating(panels[0], rated)
    _draw_win_rates(panels[-1], history)
    panels[0].set(title=title)
    panels[-1].set(xlabel="steps", xlim=(0, None))
    panels[-1].xaxis.set_major_formatter(EngFormatter(sep=""))
    for axes in panels:
        axes.grid(alpha=0.3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    return picture.getvalue()


def _draw_rating(axes: "Axes", rows: Sequence[Figures]) -> None:
    steps = [row["steps"] for row in rows]
    ratings, lows, highs = ([row.get(key, row[RATING]) for row in rows] for key in RATING_KEYS)
    axes.plot(steps, ratings, ".-")
    axes.fill_between(steps, lows, highs, alpha=0.2)
    axes.set(ylabel="rating, with its 95% interval")


def _draw_win_rates(axes: "Axes", history: Sequence[Figures]) -> None:
    for key in {key: 0 for row in history for key in row if key.startswith(WINS)}:
        opponent = key.removeprefix(WINS)
        rows = [row for row in history if key in row]
        steps = [row["steps"] for row in rows]
        name = opponent.replace("$", r"\$")  # a pair of them would start a formula
        [line] = axes.plot(steps, [row[key] for row in rows], ".-", label=f"wins v {name}")
        if any(draws := [row[DRAWS + opponent] for row in rows]):
            axes.plot(steps, draws, ":", color=line.get_color(), label=f"draws v {name}")
    axes.set(ylabel="share of games", ylim=(-0.02, 1.02))
    axes.yaxis.set_major_formatter("{x:.0%}")
    if axes.lines:
        axes.legend()
