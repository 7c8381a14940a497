"""Watching a run, and stopping it."""

from collections.abc import Iterable
from typing import Any

from omega_env.errors import InputError
from omega_training.runs.run import Figures, Run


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
        """Called after each iteration and any evaluation, with the new entry of `run.history`.

        Here and in `on_evaluation`, `run.log` adds figures of your own to that entry.
        """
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
