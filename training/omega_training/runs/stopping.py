"""Turning Ctrl-C into a request to stop at the next point where a run can be saved."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator

_MESSAGE = b"\nSaving after this iteration. Press Ctrl-C again to keep only the last checkpoint.\n"


@contextlib.contextmanager
def stop_requests() -> Iterator[threading.Event]:
    requested = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield requested
        return

    def request(number: int, frame: object) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()
        os.write(2, _MESSAGE)  # print() is not safe in a signal handler

    previous = {
        number: signal.signal(number, request) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield requested
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
