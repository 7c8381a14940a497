"""Setting a run up in a folder, from a checked config, and taking it through its loop."""

import contextlib
import logging
from collections.abc import Sequence

import torch

from omega_env.agents import make_agent
from omega_env.errors import InputError
from omega_env.workers import open_pool
from omega_training.algorithms.learner import Setup, learner_class
from omega_training.config import Config
from omega_training.runs.callbacks import Callback, Harmless
from omega_training.runs.folder import RunFolder
from omega_training.runs.health import Probe
from omega_training.runs.isolation import seeded, stop_requests, torch_threads
from omega_training.runs.logs import log_callbacks
from omega_training.runs.loop import Loop
from omega_training.runs.memory import check_run_fits
from omega_training.runs.progress import ProgressBar
from omega_training.runs.run import Run
from omega_training.runs.start import (
    first_checkpoint,
    make_learner,
    placed,
    restore,
    resumed_checkpoint,
)
from omega_training.settings.schema import ALGORITHMS

_log = logging.getLogger(__name__)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a run, which is saved and is in the attribute `run`."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run


def train(
    config: Config,
    folder: RunFolder,
    resume: bool = False,
    workers: int | None = None,
    ray: str | None = None,
) -> bool:
    """Train until the config's end and return True, or until Ctrl-C and return False.

    `omega_training.train` does the same with callbacks, and returns the run.
    """
    try:
        return train_in(folder, config, resume, workers, ray).is_finished
    except Interrupted:
        return False


def train_in(
    folder: RunFolder,
    config: Config,
    resume: bool,
    workers: int | None,
    ray: str | None,
    callbacks: Sequence[Callback] = (),
    progress: bool = True,
) -> Run:
    """Everything that can be checked is, before the folder is touched."""
    workers = _checked_workers(config, workers, ray)
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch_threads(config.threads))
        stack.enter_context(torch.inference_mode(False))  # which also turns gradients on
        if resume:
            stack.enter_context(folder.locked())
        else:
            folder.check_is_new()
        with seeded(config.seed):
            if resume and (folder.latest.exists() or folder.best.exists()):
                config, checkpoint = resumed_checkpoint(config, folder)
            else:
                config, checkpoint = first_checkpoint(config)
        run = Run(folder, config, checkpoint.game, checkpoint.steps, checkpoint.notes)
        run.model = placed(checkpoint.model, config)
        probe = _checked(run)
        pool = stack.enter_context(open_pool(workers, ray))
        learner = make_learner(Setup(config, run.model, pool, ray, workers))
        stack.callback(learner.close)
        if checkpoint.state:
            restore(learner, checkpoint.state)
        del checkpoint

        interrupt = stack.enter_context(stop_requests())
        if not resume:
            stack.enter_context(folder.locked())
            folder.check_is_new()
        _announce(run)
        bar = [Harmless("the progress bar", ProgressBar())] if progress else []
        Loop(run, learner, probe, [*log_callbacks(folder), *bar, *callbacks]).go(interrupt)
    if interrupt.is_set() and not run.is_finished:
        raise Interrupted(run)
    return run


def _checked_workers(config: Config, workers: int | None, ray: str | None) -> int | None:
    if learner_class(config).uses_workers:
        return workers
    if ray is not None or workers not in (None, 1):
        others = ", ".join(name for name in ALGORITHMS if ALGORITHMS[name].learner.uses_workers)
        raise InputError(
            f"--workers and --ray spread work such as AlphaZero's self-play, so they suit "
            f"{others}; {config.algorithm} uses 'threads'"
        )
    return 1


def _checked(run: Run) -> Probe:
    with seeded(run.config.seed, run.model.device):
        for name in run.config.evaluation.opponents:
            make_agent(name).check(run.game)
        probe = Probe(run.model)
        check_run_fits(run.config, run.model, probe.planes)
    return probe


def _announce(run: Run) -> None:
    if run.is_finished:
        _log.info(
            "This run ended at step %s. To go on, raise its steps or minutes.", f"{run.steps:,}"
        )
    else:
        precision = str(run.model.precision).removeprefix("torch.")
        _log.info("Training %s on %s, in %s.", run.path, run.model.device, precision)
