"""Real servers on this machine's loopback address."""

import contextlib
import re
import subprocess
import sys
import threading
from pathlib import Path

import uvicorn

from omega_env.web.server import listen


@contextlib.contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="warning", ws="none"))
    with listen(0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def omega_play(*arguments, folder=Path(__file__).parent):
    """The command itself, run in `folder`."""
    command = [sys.executable, "-m", "omega_env", "play", *arguments, "--port=0", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
        finally:
            process.kill()
