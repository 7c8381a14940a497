"""Ctrl-C and SIGTERM. Both mean the same: keep what is finished, tidy up, and stop."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def _handled_by(handler: Callable[[int], None], *numbers: int) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    # A handler that was not set from Python shows as None, and could not be put back.
    ours = [number for number in numbers if is_main and signal.getsignal(number) is not None]
    previous = {number: signal.signal(number, lambda got, _: handler(got)) for number in ours}
    try:
        yield
    finally:
        for number, before in previous.items():
            signal.signal(number, before)


@contextlib.contextmanager
def sigterm_as_ctrl_c() -> Iterator[None]:
    """SIGTERM raises `KeyboardInterrupt`, so that every `finally` on the way out runs."""

    def interrupt(number: int) -> None:
        signal.signal(number, lambda *_: None)  # `timeout` sends it to us, and then to our group
        raise KeyboardInterrupt

    with _handled_by(interrupt, signal.SIGTERM):
        yield


@contextlib.contextmanager
def stop_requests(notice: str = "") -> Iterator[threading.Event]:
    """Either signal only sets the event, and shows `notice`. A second Ctrl-C raises as usual."""
    requested = threading.Event()

    def request(number: int) -> None:
        if not requested.is_set():
            requested.set()
            with contextlib.suppress(OSError):  # Ctrl-C also ends a `tee` that reads this
                os.write(2, notice.encode())  # print() is not safe in a signal handler
        elif number == signal.SIGINT:
            raise KeyboardInterrupt

    with _handled_by(request, *_SIGNALS):
        yield requested


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """For a short step that must not stop halfway. `KeyboardInterrupt` comes once it is done."""
    received: list[int] = []
    with _handled_by(received.append, *_SIGNALS):
        yield
    if received:
        raise KeyboardInterrupt
