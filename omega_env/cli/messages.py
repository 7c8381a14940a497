"""What a command says on stderr, and what happens when nobody reads its output any more."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterator

_LOGGERS = ("omega_env", "omega_training")


def say(message: str) -> None:
    """Print on stderr. A message that cannot be shown must not change how a command ends."""
    with contextlib.suppress(OSError):
        print(message, file=sys.stderr)


class _Stderr(logging.Handler):
    """Looks `sys.stderr` up each time, since a progress bar replaces it while it shows."""

    def emit(self, record: logging.LogRecord) -> None:
        label = f"omega: {record.levelname.lower()}: " if record.levelno > logging.INFO else ""
        say(label + self.format(record))


@contextlib.contextmanager
def logs_shown() -> Iterator[None]:
    """Show the two packages' log messages from INFO up."""
    handler = _Stderr()
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS)}
    for logger, level in levels.items():
        logger.addHandler(handler)
        logger.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        for logger, level in levels.items():
            logger.removeHandler(handler)
            logger.setLevel(level)


def flush_output() -> None:
    """Flush both streams, and drop what a reader that has left would have got.

    Otherwise Python would fail to flush it on the way out, and change the exit status.
    """
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
