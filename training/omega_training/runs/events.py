"""A file of TensorBoard events that carries on from those already in its folder.

TensorBoard reads files in the order of their names. Torch's writer names them by the clock and the
process, so after a quick restart, or on a machine whose clock is behind, the older would win.
"""

import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

_PREFIX = "events.out.tfevents."
_SECOND = re.compile(rf"{re.escape(_PREFIX)}(\d+)")


class EventFile:
    """What earlier files hold for `first_step` and later is withdrawn."""

    def __init__(self, folder: Path, first_step: int) -> None:
        folder.mkdir(exist_ok=True)
        earlier = [
            int(found[1]) for file in folder.iterdir() if (found := _SECOND.match(file.name))
        ]
        second = max(int(time.time()), max(earlier, default=0) + 1)
        self._path = folder / f"{_PREFIX}{second:010d}.omega"
        self._append(
            {"file_version": "brain.Event:2"},
            {"step": first_step, "session_log": SessionLog(status=SessionLog.START)},
        )

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=tag, simple_value=value) for tag, value in scalars.items()]
        self._append({"step": step, "summary": Summary(value=values)})

    def _append(self, *events: Mapping[str, Any]) -> None:
        with self._path.open("ab") as file:  # closed at once, so that a kill loses nothing
            for fields in events:
                RecordWriter(file).write(Event(wall_time=time.time(), **fields).SerializeToString())
