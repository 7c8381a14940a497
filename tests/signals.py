"""Stopping processes in ways that work on every system, or else skipping."""

import os
import signal
import sys

import pytest

#: What ends a process with no chance to tidy up. On Windows, `os.kill` does so with any number.
KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
#: The status of a process to which `Popen.send_signal` has sent that.
KILLED = 1 if sys.platform == "win32" else -KILL

sends_signals = pytest.mark.skipif(
    sys.platform == "win32", reason="Windows cannot send Ctrl-C or SIGTERM to one other process"
)


def kill_this_process():
    os.kill(os.getpid(), KILL)
