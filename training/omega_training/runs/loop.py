"""The loop around any learner: iterating, evaluating, telling the callbacks, and saving.

Files are written in an order that a kill at any point cannot spoil: the config, then `latest`,
then `best`. So the config is never older than the checkpoint, and a resume can write a missing
`best` from `latest`. A snapshot that is ahead of the checkpoint is made again on resuming.
"""

import contextlib
import copy
import threading
import time
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np
from numba.core import event

from omega_env._utils.errors import InputError, whole_number
from omega_env.networks.stored import Stored, read_stored, write_stored
from omega_training.algorithms.learner import Learner, is_due
from omega_training.models.hardware import seeded
from omega_training.models.model import Model, as_arrays
from omega_training.runs import checks
from omega_training.runs.evaluation import Evaluator, make_copies
from omega_training.runs.folder import structure
from omega_training.runs.logs import Logs
from omega_training.runs.run import ARRAYS, Callback, Metrics, Run, is_metric, loggable, share_done

_SPARE_TIME = 0.02  # the share of the run's time that copies in memory may take


class DivergedError(InputError):
    """The weights have blown up. They were not saved."""


class Loop:
    def __init__(
        self,
        run: Run,
        learner: Learner,
        probe: checks.Probe,
        callbacks: Sequence[Callback],
        logs: Logs,
    ) -> None:
        self._run, self._learner, self._probe = run, learner, probe
        self._callbacks, self._logs = callbacks, logs
        self._evaluator, self._structure = Evaluator(run), structure(run.config)
        self._should_stop = False
        self._saved_steps = run.steps
        self._spare: Stored | None = None
        self._next_spare_at = 0.0

    def train(self, interrupt: threading.Event) -> None:
        """Until the run's end, or until a callback or `interrupt` stops it."""
        run = self._run
        self._prepare_folder()
        with contextlib.ExitStack() as stack:
            self._logs.start()
            stack.callback(self._logs.end)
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

    def _prepare_folder(self) -> None:
        """Start a new folder, or finish what a kill left undone in an old one."""
        run, best = self._run, self._run.folder.best
        if not run.steps:  # a resumed run keeps its old config until the new one has worked
            run.folder.write_config(run.config)
        make_copies(run)
        if self._is_best() and not (best.exists() and read_stored(best).steps == run.steps):
            write_stored(best, self._weights(run.model))
        for steps, path in run.folder.snapshots_by_step().items():
            if steps > run.steps:
                path.unlink()

    def _step(self) -> None:
        run, config, before = self._run, self._run.config, self._run.steps
        results: Metrics = {}
        # Seeding each iteration from its step leaves no generator's state to save.
        seed = int(np.random.default_rng([config.seed, before]).integers(2**32))
        with seeded(seed, run.model.device):
            self._learn(seed)
            if run.is_finished or is_due(config.evaluation.every, before, run.steps):
                results = self._evaluator.evaluate()
        run.history[-1] |= results
        if config.snapshot_every and is_due(config.snapshot_every, before, run.steps):
            run.folder.snapshots.mkdir(exist_ok=True)
            path = run.folder.snapshots / f"{run.steps:012}.safetensors"
            write_stored(path, self._weights(run.model))

        try:
            self._on_iteration(results)
        except DivergedError:
            raise
        except (Exception, SystemExit):  # a callback's error ends the run, saved
            self._save()
            raise
        if self._is_best() or is_due(config.checkpoint_every, before, run.steps):
            self._save()
        else:
            self._keep_spare()

    def _learn(self, seed: int) -> None:
        run, started = self._run, perf_counter()
        scheduled = run.steps
        if run.config.schedule_steps:  # the schedules follow the clock
            done = share_done(run.config, run.steps, run.seconds)
            scheduled = int(run.config.schedule_steps * done)
        compiling: list[float] = []
        try:
            with event.install_timer("numba:compiler_lock", compiling.append):
                taken, metrics = self._learner.iterate(scheduled, seed)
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
        run._takes_metrics = True
        try:
            for callback in self._callbacks:
                given: dict[str, Any] = dict(entry)  # a copy, since a tracker may pop from it
                self._stop_if_false(callback.on_iteration(run, given))
                added = {k: v for k, v in given.items() if k not in entry and is_metric(k, v)}
                entry |= loggable(added)
                if results:
                    self._stop_if_false(callback.on_evaluation(run, {"steps": run.steps} | results))
        finally:
            run._takes_metrics = False
            # JSON cannot hold what a callback may have written straight into the history.
            entry |= {key: one.tolist() for key, one in entry.items() if isinstance(one, ARRAYS)}
            self._check_callbacks_left_weights_finite()
            self._logs.add(entry, results)

    def _is_best(self) -> bool:
        return self._run.best is not None and self._run.best["steps"] == self._run.steps

    def _weights(self, model: Model) -> Stored:
        return Stored(model.game, model.blueprint, model.arrays(), self._run.steps)

    def _everything(self) -> Stored:
        run, stored = self._run, self._weights(self._run.model)
        stored.state = as_arrays(self._learner.state())
        stored.notes = {
            "structure": self._structure,
            "config": run.config.in_use("json"),
            "config_format": run._config_format,
            "history": run.history[:],
            "best": run.best,
            "changes": run.changes,
            "expert": run.expert,
            "copies": run._copies,
        }
        return stored

    def _save(self, spare: Stored | None = None) -> None:
        run = self._run
        if run.steps == self._saved_steps:
            return
        stored = spare or self._everything()
        self._spare = None
        run.folder.write_config(run.config)
        write_stored(run.folder.latest, stored)
        self._saved_steps = run.steps
        if self._evaluator.best and self._is_best():  # a callback may have changed `run.model`
            write_stored(run.folder.best, self._weights(self._evaluator.best))
        self._logs.catch_up()
        for callback in self._callbacks:
            self._stop_if_false(callback.on_save(run))
        self._check_callbacks_left_weights_finite()

    def _keep_spare(self) -> None:
        """Copy the state now and then, since an iteration that fails leaves it half changed."""
        if (started := time.perf_counter()) >= self._next_spare_at:
            self._spare = None  # freed before the copy is made
            spare = self._everything()
            spare.weights, spare.state = copy.deepcopy((spare.weights, spare.state))
            self._spare = spare
            self._next_spare_at = started + (time.perf_counter() - started) / _SPARE_TIME

    def _rescue(self, error: BaseException) -> None:
        """Take the run back to the last whole iteration that is in memory, and save that."""
        run = self._run
        if spare := self._spare:
            run.steps = spare.steps
            run.history, run.best = spare.notes["history"], spare.notes["best"]
            with contextlib.suppress(OSError):  # a full disk may be the error itself
                self._save(spare)
        if steps := self._saved_steps:
            error.add_note(f"{run.path} is saved at step {steps:,}, and can be resumed.")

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
