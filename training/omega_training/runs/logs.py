"""What reports on a run: its summary, CSV, TensorBoard events, curve and progress bar.

A resume brings any file that is stale back in line with the history in the checkpoint.
"""

import contextlib
import csv
import io
import json
import logging
import platform
import re
import time
from collections.abc import Iterator, Sequence
from importlib import metadata
from typing import Any

import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from omega_env._utils.files import write_atomically
from omega_env._utils.text import spreadsheet_text
from omega_env.reports import describe_game
from omega_env.reports.charts import picture_of
from omega_training.runs.curves import run_charts
from omega_training.runs.folder import FORMAT_VERSION
from omega_training.runs.report import in_words
from omega_training.runs.run import RATING, Metrics, Run, share_done

_log = logging.getLogger(__name__)

_LIBRARIES = ("omega-env", "numba", "numpy", "gymnasium", "sb3-contrib")
_SECONDS_BETWEEN_CURVES = 60  # of training, since drawing is slow
_BAR = "the progress bar"


class Logs:
    """The failure of a log or a picture is worth a warning, and not the run."""

    def __init__(self, run: Run, with_bar: bool) -> None:
        self._run, self._with_bar = run, with_bar
        self._failures: dict[object, BaseException] = {}
        self._warned: set[object] = set()
        self._saved, self._drawn = len(run.history), 0  # entries of the history
        self._drawn_at = run.seconds
        plain: Any = dict.fromkeys(["markup", "highlight", "emoji", "force_jupyter"], False)
        console = Console(stderr=True, soft_wrap=True, **plain)
        self._bar = Progress(
            BarColumn(bar_width=24),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}", markup=False),
            console=console,
            transient=True,
            # A notebook claims to be a terminal, for the colours, but cannot erase a line.
            disable=not (with_bar and console.is_terminal and console.file.isatty()),
        )
        self._task = self._bar.add_task("", total=1)

    def start(self) -> None:
        run = self._run
        self._write_tables()
        with self._writing(folder := run.folder.tensorboard):
            # TensorBoard reads files in the order of their names. Torch's writer names them by
            # the clock, so after a quick restart, or on a slower clock, the older would win.
            folder.mkdir(exist_ok=True)
            names = " ".join(file.name for file in folder.iterdir())
            earlier = map(int, re.findall(r"tfevents\.(\d+)", names))
            second = max(int(time.time()), max(earlier, default=0) + 1)
            self._events = folder / f"events.out.tfevents.{second:010d}.omega"
            self._add_event(file_version="brain.Event:2")
            # This withdraws whatever a killed run logged past its last checkpoint.
            self._add_event(step=run.steps + 1, session_log={"status": "START"})
        with self._writing(_BAR):
            self._bar.update(self._task, completed=share_done(run.config, run.steps, run.seconds))
            self._bar.start()

    def add(self, entry: Metrics, results: Metrics) -> None:
        """An iteration's entry of the history, and the results of any evaluation in it."""
        run = self._run
        with self._writing(run.folder.tensorboard):
            values = [  # TensorBoard groups charts by what comes before the slash
                {"tag": key if "/" in key or key == RATING else f"train/{key}", "simple_value": one}
                for key, one in entry.items()
                if key != "steps" and isinstance(one, int | float)
            ]
            self._add_event(step=run.steps, summary={"value": values})
        with self._writing(_BAR):
            self._bar.update(self._task, completed=share_done(run.config, run.steps, run.seconds))
            if results:
                report = f"{run.steps:>11,} steps {run.seconds:6.0f} s  {in_words(results)}"
                _log.info("%s", report)
                self._bar.update(self._task, description=in_words(results))
                if self._with_bar and not _log.isEnabledFor(logging.INFO):
                    self._bar.console.print(report)

    def catch_up(self) -> None:
        """After a save that works. On a full disk, that save's error says it all."""
        self._saved = len(self._run.history)
        self._write_tables()
        if self._run.seconds - self._drawn_at >= _SECONDS_BETWEEN_CURVES:
            self._draw()
        self._warn()

    def end(self) -> None:
        self._draw()
        if not self._bar.disable:  # or an older rich prints an empty line
            with self._writing(_BAR):
                self._bar.stop()
        if self._saved == len(self._run.history):
            self._warn()

    @contextlib.contextmanager
    def _writing(self, what: object) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:  # rich exits when its pipe closes
            self._failures.setdefault(what, error)

    def _warn(self) -> None:
        for what in self._failures.keys() - self._warned:
            _log.warning("cannot write %s, and training goes on: %s", what, self._failures[what])
            self._warned.add(what)

    def _add_event(self, **fields: Any) -> None:
        from tensorboard.compat.proto.event_pb2 import Event  # slow, and workers never need it
        from tensorboard.summary.writer.record_writer import RecordWriter

        with self._events.open("ab") as file:  # closed at once, so that a kill loses nothing
            RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())

    def _write_tables(self) -> None:
        run = self._run
        with self._writing(run.folder.summary):
            summary = json.dumps(_summary(run), indent=2) + "\n"
            write_atomically(run.folder.summary, summary.encode())
        if run.history:
            with self._writing(run.folder.table):
                text = io.StringIO()
                header = {key: spreadsheet_text(str(key)) for row in run.history for key in row}
                csv.DictWriter(text, list(header)).writerows([header, *run.history])
                write_atomically(run.folder.table, text.getvalue().encode())

    def _draw(self) -> None:
        run = self._run
        if self._saved > self._drawn:
            self._drawn_at = run.seconds
            with self._writing(run.folder.curve):
                write_atomically(run.folder.curve, draw_curve(run, run.history[: self._saved]))
                self._drawn = self._saved


def _summary(run: Run) -> dict[str, Any]:
    versions = {name: metadata.version(name) for name in _LIBRARIES}
    versions["torch"] = str(torch.__version__)  # its metadata leaves out a build like +cu130
    return {
        "format": FORMAT_VERSION,
        "steps": run.steps,
        "seconds": round(run.seconds, 1),
        "best": run.best,
        # A change counts once the run has trained under it.
        "changes": [change for change in run.changes if change["at_step"] < run.steps],
        "device": str(run.model.device),
        "precision": str(run.model.precision).removeprefix("torch."),
        "threads": torch.get_num_threads(),
        "versions": versions | {"python": platform.python_version()},
    }


def draw_curve(run: Run, history: Sequence[Metrics]) -> bytes:
    """A PNG of the rating, where there is one, and of the games won and drawn, against steps."""
    charts = run_charts(run, history, "steps", "rating, with its 95% interval")
    return picture_of(charts, "png", describe_game(run.game))
