"""A run's TensorBoard events, in a file that carries on from those already in its folder.

TensorBoard reads files in the order of their names. Torch's writer names them by the clock and the
process, so after a quick restart, or on a machine whose clock is behind, the older would win.
"""

import re
import time
from collections.abc import Mapping
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from omega_training.runs.run import RATING, Callback, Metrics, Run

_PREFIX = "events.out.tfevents."
_SECOND = re.compile(rf"{re.escape(_PREFIX)}(\d+)")


def _tag(key: str) -> str:
    """TensorBoard groups charts by what comes before the slash."""
    return key if "/" in key or key == RATING else f"train/{key}"


class TensorBoard(Callback):
    def on_start(self, run: Run) -> None:
        folder = run.folder.tensorboard
        folder.mkdir(exist_ok=True)
        earlier = [
            int(found[1]) for file in folder.iterdir() if (found := _SECOND.match(file.name))
        ]
        second = max(int(time.time()), max(earlier, default=0) + 1)
        self._path = folder / f"{_PREFIX}{second:010d}.omega"
        # This withdraws whatever a killed run logged past its last checkpoint.
        restart = {"step": run.steps + 1, "session_log": SessionLog(status=SessionLog.START)}
        self._append({"file_version": "brain.Event:2"}, restart)

    def on_iteration(self, run: Run, figures: Metrics) -> None:
        values = [
            Summary.Value(tag=_tag(key), simple_value=figure)
            for key, figure in figures.items()
            if key != "steps" and isinstance(figure, int | float)
        ]
        self._append({"step": run.steps, "summary": Summary(value=values)})

    def _append(self, *events: Mapping[str, Any]) -> None:
        with self._path.open("ab") as file:  # closed at once, so that a kill loses nothing
            for fields in events:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
