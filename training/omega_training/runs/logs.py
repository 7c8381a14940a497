"""The callbacks that report on a run: its summary, CSV, TensorBoard events, curve and progress bar.

A resume brings any file that is stale back in line with the history in the checkpoint.
"""

import csv
import io
import logging
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from omega_env._utils.files import write_atomically
from omega_env._utils.text import spreadsheet_text
from omega_training.runs.evaluation import in_words, report
from omega_training.runs.run import (
    DRAWS,
    RATING,
    RATING_KEYS,
    WINS,
    Callback,
    Metrics,
    Run,
    share_done,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_SECONDS_BETWEEN_CURVES = 60


class Logs:
    """Our own callbacks. The failure of a log or a picture is worth a warning, and not the run."""

    def __init__(self, run: Run, with_bar: bool) -> None:
        from omega_training.runs.events import TensorBoard  # slow, and workers never need it

        self._run, folder = run, run.folder
        self._logs: dict[object, Callback] = {
            folder.summary: Summary(),
            folder.table: ProgressCsv(),
            folder.tensorboard: TensorBoard(),
            folder.curve: Curve(),
            **({"the progress bar": ProgressBar()} if with_bar else {}),
        }
        self._failures: dict[object, BaseException] = {}
        self._warned: set[object] = set()

    def call(self, method: str, *arguments: Metrics) -> None:
        for what, log in self._logs.items():
            try:
                getattr(log, method)(self._run, *arguments)
            except (Exception, SystemExit) as error:  # rich exits when its pipe closes
                self._failures.setdefault(what, error)

    def warn(self) -> None:
        """Call it after a save that works. On a full disk, that save's error says it all."""
        for what in self._failures.keys() - self._warned:
            _log.warning("cannot write %s, and training goes on: %s", what, self._failures[what])
            self._warned.add(what)


class Summary(Callback):
    def on_start(self, run: Run) -> None:
        self.on_save(run)

    def on_save(self, run: Run) -> None:
        run.folder.write_summary(
            {
                "steps": run.steps,
                "seconds": round(run.seconds, 1),
                "best": run.best,
                # A change counts once the run has trained under it.
                "changes": [change for change in run.changes if change["at_step"] < run.steps],
                "device": str(run.model.device),
                "precision": str(run.model.precision).removeprefix("torch."),
                "threads": torch.get_num_threads(),
            }
        )


class ProgressCsv(Callback):
    def on_start(self, run: Run) -> None:
        if run.history:
            self.on_save(run)

    def on_save(self, run: Run) -> None:
        text = io.StringIO()
        header = {key: spreadsheet_text(str(key)) for row in run.history for key in row}
        writer = csv.DictWriter(text, list(header))
        writer.writerow(header)
        writer.writerows(run.history)
        write_atomically(run.folder.table, text.getvalue().encode())


class ProgressBar(Callback):
    """A bar on a terminal, and a line for each evaluation unless logging already shows one."""

    def on_start(self, run: Run) -> None:
        console = Console(
            stderr=True,
            markup=False,
            highlight=False,
            emoji=False,
            soft_wrap=True,
            force_jupyter=False,
        )
        self._bar = Progress(
            BarColumn(bar_width=24),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        self._task = self._bar.add_task("", total=1)
        self._bar.update(self._task, completed=share_done(run.config, run.steps, run.seconds))
        self._bar.start()

    def on_iteration(self, run: Run, figures: Metrics) -> None:
        self._bar.update(self._task, completed=share_done(run.config, run.steps, run.seconds))

    def on_evaluation(self, run: Run, results: Metrics) -> None:
        self._bar.update(self._task, description=in_words(results))
        if not logging.getLogger("omega_training").isEnabledFor(logging.INFO):
            self._bar.console.print(report(run, results))

    def on_end(self, run: Run) -> None:
        if not self._bar.disable:  # or an older rich prints an empty line
            self._bar.stop()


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


def draw_curve(history: Sequence[Metrics], title: str) -> bytes:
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


def _draw_rating(axes: "Axes", rows: Sequence[Metrics]) -> None:
    steps = [row["steps"] for row in rows]
    ratings, lows, highs = ([row.get(key, row[RATING]) for row in rows] for key in RATING_KEYS)
    axes.plot(steps, ratings, ".-")
    axes.fill_between(steps, lows, highs, alpha=0.2)
    axes.set(ylabel="rating, with its 95% interval")


def _draw_win_rates(axes: "Axes", history: Sequence[Metrics]) -> None:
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


_log = logging.getLogger(__name__)
