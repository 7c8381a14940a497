"""Compiles on another core what this process is about to need, and hands it over by the cache."""

import contextlib
import functools
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator

from omega_env.batching.threads import usable_cores
from omega_env.core.game import Game
from omega_env.jit.cache import compile_listeners

# Not a pool's worker, which would import the user's script again.
_PROGRAM = "import pickle, sys; pickle.load(sys.stdin.buffer)()"
_ONE_HELPER = threading.Lock()


@contextlib.contextmanager
def compiling_ahead(rehearsal: Callable[[Game], object], game: Game) -> Iterator[None]:
    """If the block has to compile anything, another process runs `rehearsal(game)` meanwhile.

    That should start with what the block needs last. Nothing depends on it, so it may fail.
    """
    with contextlib.ExitStack() as stack:

        def start() -> None:
            if _has_a_spare_core() and _ONE_HELPER.acquire(blocking=False):
                stack.callback(_ONE_HELPER.release)
                with contextlib.suppress(OSError):
                    stack.enter_context(_running(functools.partial(rehearsal, game)))

        if game._is_built_in:  # the helper imports none of the user's code
            compile_listeners.append(start)
            stack.callback(compile_listeners.remove, start)
        yield


def _has_a_spare_core() -> bool:
    """A pool's workers, and the helper itself, are told to use one thread."""
    is_python = bool(sys.executable) and not getattr(sys, "frozen", False)
    return is_python and os.environ.get("OMP_NUM_THREADS") != "1" and usable_cores() > 1


@contextlib.contextmanager
def _running(task: Callable[[], object]) -> Iterator[None]:
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    ) as helper:
        try:
            pickle.dump(task, helper.stdin)  # type: ignore[arg-type]
            yield
        finally:
            helper.kill()
