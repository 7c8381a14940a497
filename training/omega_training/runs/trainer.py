"""The loop around any learner: evaluating, logging, saving, stopping and resuming."""

import contextlib
import math
import sys
import time
from typing import Any

import numpy as np
import torch

from omega_env.agents import make_agent
from omega_env.batching.threads import usable_cores
from omega_env.errors import InputError
from omega_env.workers import open_pool
from omega_training.algorithms.learner import Learner, is_due
from omega_training.config import Config, load_config
from omega_training.models.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from omega_training.runs.evaluation import evaluate, is_no_worse
from omega_training.runs.folder import RunFolder
from omega_training.runs.logs import Events, Row, draw_curve, write_table
from omega_training.runs.progress import progress_bar
from omega_training.runs.resuming import changes, check_resumable, structure
from omega_training.runs.start import first_checkpoint, make_learner, with_shape_of
from omega_training.runs.stopping import stop_requests

_SECONDS_BETWEEN_CURVES = 60


def train(
    config: Config,
    folder: RunFolder,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> bool:
    """Train until the config's end and return True, or until Ctrl-C and return False.

    Everything that can be checked is, before the folder is touched.
    """
    if config.algorithm == "ppo" and (ray is not None or workers is not None):
        raise InputError("--workers and --ray spread AlphaZero's self-play; PPO uses 'threads'")
    torch.set_num_threads(config.threads or min(torch.get_num_threads(), usable_cores()))
    with contextlib.ExitStack() as stack:
        if resume:
            stack.enter_context(folder.locked())
        else:
            folder.check_is_new()
        if resume and (folder.latest.exists() or folder.best.exists()):
            checkpoint = load_checkpoint(folder.latest, with_state=True)
            config = _resumed(config, load_config(folder.config), checkpoint)
        else:
            checkpoint = first_checkpoint(config)
            config = with_shape_of(checkpoint.network, config)
        for name in config.evaluation.opponents:
            make_agent(name).check(checkpoint.game)
        pool = stack.enter_context(open_pool(1 if config.algorithm == "ppo" else workers, ray))
        learner = make_learner(config, checkpoint, pool)
        if not resume:
            stack.enter_context(folder.locked())
            folder.check_is_new()
        return _Run(config, folder, checkpoint, learner).go()


def _resumed(config: Config, stored: Config, checkpoint: Checkpoint) -> Config:
    """Check the config that a run is to go on with, and note in the checkpoint what is new."""
    if stored.init is not None:
        config = with_shape_of(checkpoint.network, config.model_copy(update={"init": stored.init}))
    check_resumable(config, checkpoint)
    before = checkpoint.notes.get("config") or stored.in_use("json")  # the file may be edited
    if changed := changes(before, config.in_use("json")):
        checkpoint.notes.setdefault("changes", []).append({"at_step": checkpoint.steps, **changed})
        print(f"Resuming with a new {', '.join(changed)}.", file=sys.stderr)
    return config


class _Run:
    def __init__(
        self, config: Config, folder: RunFolder, checkpoint: Checkpoint, learner: Learner
    ) -> None:
        self._config = config
        self._folder = folder
        self._learner = learner
        self._game = checkpoint.game
        self._network = checkpoint.network
        self._steps = checkpoint.steps
        self._history: list[Row] = checkpoint.notes.get("history", [])
        self._best: Row | None = checkpoint.notes.get("best")
        self._changes: list[dict[str, Any]] = checkpoint.notes.get("changes", [])
        self._seconds = self._history[-1]["seconds"] if self._history else 0.0
        self._drawn_at = self._seconds

    def go(self) -> bool:
        config = self._config
        self._save_if_best()  # a kill may have come between the two checkpoints
        if self._is_done():
            print(
                f"This run ended at step {self._steps:,}. To go on, raise its end with --set.",
                file=sys.stderr,
            )
            return True
        if not self._steps:  # a resumed run keeps its old config until the new one has worked
            self._describe()
        with (
            stop_requests() as stop,
            progress_bar(self._steps, config.steps) as show,
            contextlib.closing(Events(self._folder.tensorboard, self._steps)) as events,
        ):
            is_last = False
            while not is_last:
                before = self._steps
                row = self._iterate()
                events.add(row)
                show(row)
                is_last = self._is_done() or stop.is_set()
                is_routine = is_due(config.checkpoint_every, before, self._steps)
                if is_last or is_routine or self._is_best():
                    self._save(is_last)
        return self._is_done()

    def _is_done(self) -> bool:
        is_late = self._seconds >= 60 * (self._config.minutes or math.inf)
        return is_late or self._steps >= self._config.steps

    def _is_best(self) -> bool:
        return self._best is not None and self._best["steps"] == self._steps

    def _iterate(self) -> Row:
        started, before = time.perf_counter(), self._steps
        # Seeding each iteration from its step leaves no generator's state to save.
        seed = int(np.random.default_rng([self._config.seed, before]).integers(2**32))
        try:
            taken, figures = self._learner.iterate(before, seed)
        finally:  # weights that have diverged may also be what made the learner raise
            if not all(weights.isfinite().all() for weights in self._network.parameters()):
                raise InputError(
                    f"training diverged after step {before:,}; the saved checkpoints are "
                    "untouched, so lower learning_rate and resume"
                )
        self._steps += taken
        self._seconds += time.perf_counter() - started
        row: Row = {"steps": self._steps, "seconds": round(self._seconds, 3)}
        row |= {key: float(f"{n:.7g}") for key, n in figures.items() if math.isfinite(n)}
        if self._is_done() or is_due(self._config.evaluation.every, before, self._steps):
            results = evaluate(self._network, self._game, self._config.evaluation)
            row |= results
            if self._best is None or is_no_worse(results, self._best):
                self._best = {"steps": self._steps, **results}
        self._history.append(row)
        return row

    def _save_if_best(self) -> None:
        if self._is_best():
            save_checkpoint(self._folder.best, Checkpoint(self._game, self._network, self._steps))

    def _save(self, is_last: bool) -> None:
        notes = {
            "structure": structure(self._config),
            "config": self._config.in_use("json"),
            "best": self._best,
            "changes": self._changes,
            "history": self._history,
        }
        latest = Checkpoint(self._game, self._network, self._steps, notes, self._learner.state())
        save_checkpoint(self._folder.latest, latest)
        self._save_if_best()
        self._describe()
        write_table(self._folder.table, self._history)
        if is_last or self._seconds - self._drawn_at >= _SECONDS_BETWEEN_CURVES:
            title = f"{self._game.title}, {self._game.cells} cells, {self._game.players} players"
            draw_curve(self._folder.curve, self._history, title)
            self._drawn_at = self._seconds

    def _describe(self) -> None:
        self._folder.write_config(self._config)
        self._folder.write_summary(
            {
                "steps": self._steps,
                "seconds": round(self._seconds, 1),
                "best": self._best,
                "changes": self._changes,
                "device": str(self._network.device),
                "precision": str(self._network.precision).removeprefix("torch."),
                "threads": torch.get_num_threads(),
            }
        )
