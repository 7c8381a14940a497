"""Writing a run's checkpoints, in an order that a kill at any point cannot spoil.

The config comes first, then `latest`, then `best`. So the config is never older than the
checkpoint, and a resume can write a missing `best` from `latest`. A snapshot is written before
the checkpoint of its step, and one that is ahead of the checkpoint is made again on resuming.
"""

import copy
import time

from omega_env.networks.stored import Stored, read_stored, write_stored
from omega_training.algorithms.learner import Learner
from omega_training.models.model import Model, as_arrays
from omega_training.runs.copies import make_copies
from omega_training.runs.resuming import structure
from omega_training.runs.run import Run

_SPARE_TIME = 0.02  # the share of the run's time that copies in memory may take


class Saver:
    def __init__(self, run: Run, learner: Learner) -> None:
        self._run, self._learner = run, learner
        self._structure = structure(run.config)
        self.saved_steps = run.steps
        self._spare: tuple[Stored, int] | None = None  # with the length of its history
        self._next_spare_at = 0.0

    def prepare(self) -> None:
        """Start a new folder, or finish what a kill left undone in an old one."""
        run, best = self._run, self._run.folder.best
        if not run.steps:  # a resumed run keeps its old config until the new one has worked
            run.folder.write_config(run.config)
        make_copies(run)
        if self.is_best and not (best.exists() and read_stored(best).steps == run.steps):
            write_stored(best, self._weights(run.model))
        for steps, path in run.folder.snapshots_by_step().items():
            if steps > run.steps:
                path.unlink()

    @property
    def is_best(self) -> bool:
        return self._run.best is not None and self._run.best["steps"] == self._run.steps

    def save(self, best: Model | None) -> None:
        """`best` has the weights that were evaluated, which a callback may since have changed."""
        self._save_latest(self._everything())
        if best and self.is_best:
            write_stored(self._run.folder.best, self._weights(best))

    def save_snapshot(self) -> None:
        run = self._run
        run.folder.snapshots.mkdir(exist_ok=True)
        write_stored(run.folder.snapshot(run.steps), self._weights(run.model))

    def keep_spare(self) -> None:
        """Copy the state now and then, since an iteration that fails leaves it half changed."""
        if (started := time.perf_counter()) >= self._next_spare_at:
            self._spare = None  # freed before the copy is made
            spare = self._everything()
            spare.weights, spare.state = copy.deepcopy((spare.weights, spare.state))
            self._spare = spare, len(self._run.history)
            self._next_spare_at = started + (time.perf_counter() - started) / _SPARE_TIME

    def fall_back(self) -> bool:
        """Save the spare and take the run back to it, if it is newer than the last save."""
        if self._spare is None:
            return False
        spare, iterations = self._spare
        del self._run.history[iterations:]
        self._run.steps, self._run.best = spare.steps, spare.notes["best"]
        self._save_latest(spare)
        return True

    def _weights(self, model: Model) -> Stored:
        return Stored(model.game, model.blueprint, model.arrays(), self._run.steps)

    def _everything(self) -> Stored:
        stored = self._weights(self._run.model)
        stored.state = as_arrays(self._learner.state())
        stored.notes = {"structure": self._structure, **self._run._notes()}
        return stored

    def _save_latest(self, stored: Stored) -> None:
        self._spare = None
        self._run.folder.write_config(self._run.config)
        write_stored(self._run.folder.latest, stored)
        self.saved_steps = stored.steps
