"""The callbacks that write a run's summary, table, TensorBoard events and learning curve.

A resume brings any that is stale back in line with the history in the checkpoint.
"""

import csv
import io
import time

import torch

from omega_env.files import write_atomically
from omega_training.runs.callbacks import Callback, Harmless
from omega_training.runs.curve import draw_curve
from omega_training.runs.folder import RunFolder
from omega_training.runs.run import Figures, Run

_SECONDS_BETWEEN_CURVES = 60


def log_callbacks(folder: RunFolder) -> list[Callback]:
    return [
        Harmless(str(folder.summary), Summary()),
        Harmless(str(folder.table), Table()),
        Harmless(str(folder.tensorboard), TensorBoard()),
        Harmless(str(folder.curve), Curve()),
    ]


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


class Table(Callback):
    def on_start(self, run: Run) -> None:
        if run.history:
            self.on_save(run)

    def on_save(self, run: Run) -> None:
        text = io.StringIO()
        writer = csv.DictWriter(text, list({key: 0 for row in run.history for key in row}))
        writer.writeheader()
        writer.writerows(run.history)
        write_atomically(run.folder.table, text.getvalue().encode())


class TensorBoard(Callback):
    def on_start(self, run: Run) -> None:
        from omega_training.runs.events import EventFile  # slow, and workers never need it

        # A killed run may have logged past its last checkpoint.
        self._file = EventFile(run.folder.tensorboard, first_step=run.steps + 1)

    def on_iteration(self, run: Run, figures: Figures) -> None:
        tags = {key: key if "/" in key else f"train/{key}" for key in figures if key != "steps"}
        self._file.add(run.steps, {tag: figures[key] for key, tag in tags.items()})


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
