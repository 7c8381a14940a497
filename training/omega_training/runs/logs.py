"""The callbacks that report on a run: its summary, CSV, TensorBoard events, curve and progress bar.

A resume brings any file that is stale back in line with the history in the checkpoint.
"""

import csv
import io
import logging
from collections.abc import Callable

import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from omega_env.escaping import spreadsheet_text
from omega_env.files import write_atomically
from omega_training.runs.callbacks import Callback
from omega_training.runs.curve import Curve
from omega_training.runs.evaluation import in_words, report
from omega_training.runs.folder import RunFolder
from omega_training.runs.run import Figures, Run, share_done

_log = logging.getLogger(__name__)


def log_callbacks(folder: RunFolder, with_bar: bool) -> list[Callback]:
    from omega_training.runs.events import TensorBoard  # slow, and workers never need it

    logs = {
        str(folder.summary): Summary(),
        str(folder.table): ProgressCsv(),
        str(folder.tensorboard): TensorBoard(),
        str(folder.curve): Curve(),
    }
    if with_bar:
        logs["the progress bar"] = ProgressBar()
    return [NonFatal(what, log) for what, log in logs.items()]


class NonFatal(Callback):
    """Wraps a log or a picture, whose failure is worth a warning and not the run.

    The warning waits for a save that works. On a full disk, that save's error says it all.
    """

    def __init__(self, what: str, callback: Callback) -> None:
        self._what, self._callback = what, callback
        self._failure: str | None = None
        self._saved_steps: int | None = None
        self._has_warned = False

    def on_start(self, run: Run) -> None:
        self._saved_steps = run.steps if run.is_finished else None
        self._attempt(self._callback.on_start, run)

    def on_iteration(self, run: Run, figures: Figures) -> None:
        self._attempt(self._callback.on_iteration, run, figures)

    def on_evaluation(self, run: Run, results: Figures) -> None:
        self._attempt(self._callback.on_evaluation, run, results)

    def on_save(self, run: Run) -> None:
        self._saved_steps = run.steps
        self._attempt(self._callback.on_save, run)

    def on_end(self, run: Run) -> None:
        self._attempt(self._callback.on_end, run)

    def _attempt(self, method: Callable[..., object], run: Run, *figures: Figures) -> None:
        try:
            method(run, *figures)
        except (Exception, SystemExit) as error:  # rich exits when its pipe closes
            self._failure = self._failure or str(error)
        if self._failure is not None and run.steps == self._saved_steps and not self._has_warned:
            _log.warning("cannot write %s, and training goes on: %s", self._what, self._failure)
            self._has_warned = True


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

    def on_iteration(self, run: Run, figures: Figures) -> None:
        self._bar.update(self._task, completed=share_done(run.config, run.steps, run.seconds))

    def on_evaluation(self, run: Run, results: Figures) -> None:
        self._bar.update(self._task, description=in_words(results))
        if not logging.getLogger("omega_training").isEnabledFor(logging.INFO):
            self._bar.console.print(report(run, results))

    def on_end(self, run: Run) -> None:
        if not self._bar.disable:  # or an older rich prints an empty line
            self._bar.stop()
