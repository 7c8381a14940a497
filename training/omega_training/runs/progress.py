"""The progress bar."""

import logging

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from omega_training.runs.callbacks import Callback
from omega_training.runs.evaluation import report, win_rates
from omega_training.runs.run import Figures, Run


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
        self._bar.update(self._task, completed=_share_done(run))
        self._bar.start()

    def on_iteration(self, run: Run, figures: Figures) -> None:
        self._bar.update(self._task, completed=_share_done(run))

    def on_evaluation(self, run: Run, results: Figures) -> None:
        self._bar.update(self._task, description=win_rates(results))
        if not logging.getLogger("omega_training").isEnabledFor(logging.INFO):
            self._bar.console.print(report(run, results))

    def on_end(self, run: Run) -> None:
        if not self._bar.disable:  # or an older rich prints an empty line
            self._bar.stop()


def _share_done(run: Run) -> float:
    by_time = run.seconds / 60 / run.config.minutes if run.config.minutes else 0
    return min(1, max(by_time, run.steps / run.config.steps))
