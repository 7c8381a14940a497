"""The loop around any learner: iterating, evaluating, telling the callbacks, and saving."""

import contextlib
import logging
import threading
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np
from numba.core import event

from omega_env._utils.errors import InputError, whole_number
from omega_training.algorithms.learner import Learner, is_due
from omega_training.runs.checks import Probe
from omega_training.runs.evaluation import Evaluator, report
from omega_training.runs.isolation import seeded
from omega_training.runs.logs import Logs
from omega_training.runs.run import Callback, Metrics, Run, is_metric, loggable, scheduled_step
from omega_training.runs.saving import Saver

_log = logging.getLogger(__name__)


class DivergedError(InputError):
    """The weights have blown up. They were not saved."""


class Loop:
    def __init__(
        self, run: Run, learner: Learner, probe: Probe, callbacks: Sequence[Callback], logs: Logs
    ) -> None:
        self._run, self._learner, self._probe = run, learner, probe
        self._callbacks, self._logs = callbacks, logs
        self._saver, self._evaluator = Saver(run, learner), Evaluator(run)
        self._should_stop = False

    def train(self, interrupt: threading.Event) -> None:
        """Until the run's end, or until a callback or `interrupt` stops it."""
        run = self._run
        self._saver.prepare()
        with contextlib.ExitStack() as stack:
            self._logs.call("on_start")
            stack.callback(self._end_logs)
            for callback in self._callbacks:
                self._stop_if_false(callback.on_start(run))
                stack.callback(callback.on_end, run)
            self._check_callbacks_left_weights_finite()
            try:
                while not (run.is_finished or self._should_stop or interrupt.is_set()):
                    self._step()
                self._save()
            except DivergedError:
                raise
            except (Exception, SystemExit) as error:
                self._rescue(error)
                raise

    def _step(self) -> None:
        """One iteration, and whatever falls due with it."""
        run, config, before = self._run, self._run.config, self._run.steps
        results: Metrics = {}
        # Seeding each iteration from its step leaves no generator's state to save.
        seed = int(np.random.default_rng([config.seed, before]).integers(2**32))
        with seeded(seed, run.model.device):
            self._learn(seed)
            if run.is_finished or is_due(config.evaluation.every, before, run.steps):
                results = self._evaluator.evaluate()
        if results:
            run.history[-1] |= results
            _log.info("%s", report(run, results))
        if config.snapshot_every and is_due(config.snapshot_every, before, run.steps):
            self._saver.save_snapshot()

        try:
            self._on_iteration(results)
        except (Exception, SystemExit):  # a callback's error ends the run, saved
            self._log_iteration(results)
            self._save()
            raise
        self._log_iteration(results)
        if self._saver.is_best or is_due(config.checkpoint_every, before, run.steps):
            self._save()
        else:
            self._saver.keep_spare()

    def _learn(self, seed: int) -> None:
        run, started = self._run, perf_counter()
        compiling: list[float] = []
        try:
            with event.install_timer("numba:compiler_lock", compiling.append):
                taken, metrics = self._learner.iterate(scheduled_step(run), seed)
        except Exception:  # weights that have diverged may be what made the learner raise
            self._check_not_diverged()
            raise
        self._check_not_diverged()
        run.steps += whole_number(f"the steps that {run.config.algorithm} took", taken, 1)
        seconds = run.seconds + perf_counter() - started - sum(compiling)
        clock = {"steps": run.steps, "seconds": round(seconds, 6)}
        run.history.append(clock | loggable(metrics) | clock)

    def _on_iteration(self, results: Metrics) -> None:
        """Each callback has both its calls before the next, which so sees all that it logged."""
        run, entry = self._run, self._run.history[-1]
        with run._logging():
            for callback in self._callbacks:
                given: dict[str, Any] = dict(entry)  # a copy, since a tracker may pop from it
                self._stop_if_false(callback.on_iteration(run, given))
                added = {k: v for k, v in given.items() if k not in entry and is_metric(k, v)}
                entry |= loggable(added)
                if results:
                    self._stop_if_false(callback.on_evaluation(run, {"steps": run.steps} | results))

    def _log_iteration(self, results: Metrics) -> None:
        self._check_callbacks_left_weights_finite()
        self._logs.call("on_iteration", self._run.history[-1])
        if results:
            self._logs.call("on_evaluation", results)

    def _save(self) -> None:
        if self._run.steps > self._saver.saved_steps:
            self._saver.save(self._evaluator.best)
            self._on_save()

    def _on_save(self) -> None:
        self._logs.call("on_save")
        self._logs.warn()
        for callback in self._callbacks:
            self._stop_if_false(callback.on_save(self._run))
        self._check_callbacks_left_weights_finite()

    def _rescue(self, error: BaseException) -> None:
        """Save the last whole iteration that is in memory."""
        with contextlib.suppress(OSError):  # a full disk may be the error itself
            if self._saver.fall_back():
                self._on_save()
        if steps := self._saver.saved_steps:
            error.add_note(f"{self._run.path} is saved at step {steps:,}, and can be resumed.")

    def _end_logs(self) -> None:
        self._logs.call("on_end")
        if self._run.steps == self._saver.saved_steps:
            self._logs.warn()

    def _stop_if_false(self, answer: object) -> None:
        self._should_stop |= answer is not None and not answer

    def _check_not_diverged(self) -> None:
        if self._probe.has_diverged():
            raise DivergedError(
                f"training diverged after step {self._run.steps:,}; the saved checkpoints are "
                "untouched, so lower learning_rate and resume"
            )

    def _check_callbacks_left_weights_finite(self) -> None:
        if self._callbacks and not self._probe.accepts_weights():
            raise DivergedError(
                f"a callback left NaN or infinity in the weights at step {self._run.steps:,}; "
                "the saved checkpoints are untouched"
            )
