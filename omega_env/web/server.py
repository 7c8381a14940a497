"""Serving the page on this machine alone."""

import contextlib
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence

import uvicorn

from omega_env._utils.errors import InputError, whole_number
from omega_env.core.game import Game
from omega_env.web.app import make_app
from omega_env.web.roster import Roster

_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8765


def serve(
    first: Game,
    seats: Sequence[str],
    roster: Roster,
    seed: int | None,
    port: int | None,
    open_browser: bool,
) -> None:
    """Serve until interrupted."""
    # Its own logging config would close every handler that the process already has.
    app = make_app(first, seats, roster, seed)
    config = uvicorn.Config(app, log_config=None, log_level="warning", ws="none")
    with listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        print(f"Play at {address} (Ctrl-C stops the server)", flush=True)
        if open_browser and _has_screen():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(config).run([listener])


def listen(port: int | None) -> socket.socket:
    """A socket on `port`; or for None on the usual port, and on any free one if that is taken."""
    wanted = _USUAL_PORT if port is None else whole_number("port", port, 0, 65535)
    try:
        listener = socket.create_server((_LOOPBACK, wanted))
    except OSError as error:
        if port is None:
            return listen(0)
        reason = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot use port {port}: {reason}; choose another --port") from error
    # Connections inherit this. Without it each answer's body waits on its header's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _has_screen() -> bool:
    """Without one, `webbrowser` might take over the terminal with a text browser."""
    signs = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")
    return sys.platform != "linux" or any(os.environ.get(sign) for sign in signs)
