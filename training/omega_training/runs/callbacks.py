"""Watching a run, and stopping it."""

import logging
from collections.abc import Callable, Iterable
from typing import Any

from omega_env.errors import InputError
from omega_training.runs.run import Figures, Run

_log = logging.getLogger(__name__)


class Callback:
    """Override any of these methods. One that returns False ends the run, saved and resumable.

    An exception also ends the run after saving it, and then reaches the caller of `train`.

    Example:
        ```python
        class Enough(omega_training.Callback):
            def on_evaluation(self, run, results):
                return results["wins/greedy"] < 0.95
        ```
    """

    def on_start(self, run: Run) -> bool | None:
        """Called once, before the first iteration. A resumed run has its history already."""
        return None

    def on_iteration(self, run: Run, figures: Figures) -> bool | None:
        """Called after each iteration and any evaluation, with the new entry of `run.history`."""
        return None

    def on_evaluation(self, run: Run, results: Figures) -> bool | None:
        """Called after `on_iteration`, with `steps`, `wins/OPPONENT` and `draws/OPPONENT`."""
        return None

    def on_save(self, run: Run) -> bool | None:
        """Called when the run's folder has been brought up to date."""
        return None

    def on_end(self, run: Run) -> None:
        """Called once, however the run ends."""


def checked_callbacks(callbacks: object) -> list[Callback]:
    given: list[Any] = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for callback in given:
        if not isinstance(callback, Callback):
            raise InputError(
                f"a callback is an instance of a subclass of omega_training.Callback, "
                f"not {callback!r}"
            )
    return given


class Harmless(Callback):
    """Wraps a log or a picture, whose failure is worth a warning and not the run."""

    def __init__(self, what: str, callback: Callback) -> None:
        self._what, self._callback = what, callback
        self._has_warned = False

    def on_start(self, run: Run) -> None:
        self._attempt(self._callback.on_start, run)

    def on_iteration(self, run: Run, figures: Figures) -> None:
        self._attempt(self._callback.on_iteration, run, figures)

    def on_evaluation(self, run: Run, results: Figures) -> None:
        self._attempt(self._callback.on_evaluation, run, results)

    def on_save(self, run: Run) -> None:
        self._attempt(self._callback.on_save, run)

    def on_end(self, run: Run) -> None:
        self._attempt(self._callback.on_end, run)

    def _attempt(self, method: Callable[..., object], *arguments: object) -> None:
        try:
            method(*arguments)
        except (Exception, SystemExit) as error:  # rich exits when its pipe closes
            if not self._has_warned:
                _log.warning("cannot write %s, and training goes on: %s", self._what, error)
            self._has_warned = True
