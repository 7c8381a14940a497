"""Training in one call: from a config to a run and its learner, and then the loop around that.

Files are written in an order that a kill at any point cannot spoil: the config, then `latest`,
then `best`. So the config is never older than the checkpoint, and a resume can write a missing
`best` from `latest`. A snapshot that is ahead of the checkpoint is made again on resuming.
"""

import contextlib
import copy
import itertools
import logging
import os
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch
from numba.core import event

from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.interrupts import stop_requests
from omega_env.agents import make_agent
from omega_env.batching.threads import usable_cores
from omega_env.ladder.rating import enter_rungs
from omega_env.networks.stored import Stored, read_stored, write_stored
from omega_env.workers import open_pool
from omega_training.algorithms.learner import Learner, Setup, is_due, learner_class
from omega_training.config import Config
from omega_training.config.layers import Overrides, Source
from omega_training.config.loading import resolve
from omega_training.config.schema import ALGORITHMS
from omega_training.models.checkpoint import Tensors, load_checkpoint
from omega_training.models.hardware import choose_device, choose_precision, seeded, torch_threads
from omega_training.models.model import Model, as_arrays, make_blueprint
from omega_training.pretrained import weights_file
from omega_training.runs import checks
from omega_training.runs.evaluation import Evaluator, agent_of, agents_of, ladder_of, make_copies
from omega_training.runs.folder import RunFolder, config_to_resume, run_to_resume, structure
from omega_training.runs.logs import Logs
from omega_training.runs.run import ARRAYS, Callback, Metrics, Run, is_metric, loggable, share_done

_log = logging.getLogger(__name__)

_SPARE_TIME = 0.02  # the share of the run's time that copies in memory may take
_STOPPING = "\nSaving after this iteration. Press Ctrl-C again to keep only the last checkpoint.\n"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run, which is saved and is in the attribute `run`."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run


def train(
    config: Source | None = None,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides | None = None,
    callbacks: Iterable[Callback] = (),
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = True,
) -> Run:
    """Train an agent, as `omega train` does, and return its saved run.

    It works in a notebook and in a thread, reports to the logger `omega_training`, and leaves
    the global random state, torch's threads and the signal handlers as it found them.

    Args:
        config: A preset's name, a YAML file, a dict or a `Config`. With `resume` it may also
            be a run or its folder, or be left out.
        out: The run's folder. By default it is a new one under `runs/`.
        overrides: Values by dotted key, as in `{"game.size": 6, "init": "expert"}`.
        workers: By default `alphazero` has one for each core, and `selfplay` uses threads.
        ray: The address of a Ray cluster for the workers, or "" to start one here.
        progress: Whether to show a progress bar and each evaluation on stderr.

    Raises:
        InputError: For bad input, before anything is written, or if training diverges.
        KeyboardInterrupt: After Ctrl-C or SIGTERM, once the run has been saved.
    """
    callbacks = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for callback in callbacks:
        if not isinstance(callback, Callback):
            raise InputError(f"a callback is an instance of a Callback subclass, not {callback!r}")
    path = None if out is None else Path(os.path.expanduser(out))
    with contextlib.ExitStack() as stack:
        if resume:
            folder, source = run_to_resume(config, path)
            stack.enter_context(folder.locked())
            config = config_to_resume(folder, source, overrides or ())
        elif config is None:
            raise InputError("name a preset or a config file, or pass a dict or a Config")
        else:
            name = Path(config).stem if isinstance(config, str | os.PathLike) else None
            config = resolve(config, overrides or (), to_train=True)
            folder = RunFolder(path) if path else RunFolder.unused(name or config.algorithm)
            folder.check_is_new()
        workers = _checked_workers(config.algorithm, workers, ray)
        threads = config.threads or min(torch.get_num_threads(), usable_cores())
        stack.enter_context(torch_threads(threads))
        stack.enter_context(torch.inference_mode(False))  # which also turns gradients on
        run, state = _start(config, folder, resume)
        probe = _checked(run)
        pool = stack.enter_context(open_pool(workers, ray))
        with seeded(config.seed, run.model.device):
            setup = Setup(run.config, run.model, pool, ray, workers, run.expert, agents_of(run))
            learner = learner_class(config.algorithm)(setup)
        stack.callback(learner.close)
        if state:
            _restore(learner, state)
        del state  # which may hold a whole replay buffer

        # Everything that can be checked has been, so a new run's folder is made only here.
        interrupt = stack.enter_context(stop_after_iteration())
        if not resume:
            stack.enter_context(folder.locked())
            folder.check_is_new()
        _announce(run)
        Loop(run, learner, probe, callbacks, Logs(run, progress)).train(interrupt)
    if interrupt.is_set() and not run.is_finished:
        raise Interrupted(run)
    return run


def stop_after_iteration() -> contextlib.AbstractContextManager[threading.Event]:
    """Ctrl-C and SIGTERM only set the event. Someone at a terminal is told why nothing stops."""
    return stop_requests(_STOPPING if os.isatty(2) else "")


def _checked_workers(algorithm: str, workers: int | None, ray: str | None) -> int | None:
    if learner_class(algorithm).uses_workers:
        return workers
    if ray is not None or workers not in (None, 1):
        others = ", ".join(name for name in ALGORITHMS if learner_class(name).uses_workers)
        raise InputError(
            f"--workers and --ray spread work such as AlphaZero's self-play, so they suit "
            f"{others}; {algorithm} uses 'threads'"
        )
    return 1


def _start(config: Config, folder: RunFolder, resume: bool) -> tuple[Run, Tensors]:
    """The run with its network ready to train, and any state that its learner has saved."""
    with seeded(config.seed):
        if resume and folder.latest.exists():
            saved = load_checkpoint(folder.latest, with_state=True)
            _note_changes(config, folder, saved.notes, saved.steps)
            model, steps, notes, state = saved.model, saved.steps, saved.notes, saved.state
        else:
            model, steps, notes, state = first_model(config), 0, {}, {}
    run = Run(folder, config.with_blueprint(model.blueprint), model.game, steps, notes)
    device, precision = choose_device(config.device), config.precision
    if precision == "auto" and not hasattr(model.network, "precision"):
        precision = "float32"
    run.model = model.place(device, choose_precision(precision, device))
    model.network.train()
    return run, state


def _note_changes(config: Config, folder: RunFolder, notes: dict[str, Any], steps: int) -> None:
    """Add to the checkpoint's notes the old and the new value of each key that differs."""
    # The folder's own config may have been edited.
    old = dict(notes.get("config") or resolve(folder.config).in_use("json"))
    new = config.in_use("json")
    for values, section in itertools.product((old, new), (config.algorithm, "evaluation")):
        values |= {f"{section}.{key}": value for key, value in values.pop(section).items()}
    changed = {
        key: {"from": old[key], "to": value}
        for key, value in new.items()
        if key not in ("format", "network", "planes") and old.get(key, value) != value
    }
    if changed:
        notes.setdefault("changes", []).append({"at_step": steps, **changed})
        _log.info("Resuming with a new %s.", ", ".join(changed))


def first_model(config: Config) -> Model:
    """New weights from the config's seed, or those of its `init`."""
    game = config.make_game()
    if config.init is None:
        network = config.in_use()["network"]
        name = network.pop("name")
        blueprint = make_blueprint(name, network.get("options", network), config.planes)
        checks.check_before_building(config, game, blueprint)
        with seeded(config.seed):
            return Model.build(game, blueprint)
    model = load_checkpoint(weights_file(config.init, game)).model.for_game(game, config.init)
    if config.planes in (None, model.planes):
        return model
    wider = Model.build(game, model.blueprint._replace(planes=config.planes))
    wider.network.load_state_dict(model.network.state_dict(), strict=False)
    return wider


def _checked(run: Run) -> checks.Probe:
    """The quickest checks come first, since the later ones wait for compiled code."""
    config, model = run.config, run.model
    with seeded(config.seed, model.device):
        ladder = ladder_of(run)
        checks.check_runs(model)
        checks.check_run_fits(config, model)
        for name in config.evaluation.opponents:
            make_agent(agent_of(run, name)).check(run.game)
        if ladder:
            enter_rungs(ladder)
        probe = checks.Probe(model)
        checks.check_contract(model, probe)
    return probe


def _restore(learner: Learner, state: Tensors) -> None:
    try:
        with seeded(0):
            learner.restore(state)
    except (LookupError, ValueError, RuntimeError) as error:
        raise InputError(f"the run's saved state does not fit its config: {error}") from error


def _announce(run: Run) -> None:
    if run.is_finished:
        limit = "steps" if run.steps >= run.config.steps else "minutes"
        _log.info("This run ended at step %s. To go on, raise its %s.", f"{run.steps:,}", limit)
    else:
        precision = str(run.model.precision).removeprefix("torch.")
        _log.info("Training %s on %s, in %s.", run.path, run.model.device, precision)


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
