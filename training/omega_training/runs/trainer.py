"""Training in one call: from a config to a run, its learner and its loop."""

import contextlib
import itertools
import logging
import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch

from omega_env._utils.errors import InputError
from omega_env._utils.interrupts import stop_requests
from omega_env.agents import make_agent
from omega_env.batching.threads import usable_cores
from omega_env.ladder.rating import enter_rungs, rehearse
from omega_env.workers import open_pool
from omega_env.workers.ahead import compiling_ahead
from omega_training.algorithms.learner import Learner, Setup, learner_class
from omega_training.config import Config
from omega_training.config.layers import Overrides, Source
from omega_training.config.loading import resolve
from omega_training.config.schema import ALGORITHMS
from omega_training.models.checkpoint import Tensors, load_checkpoint
from omega_training.models.hardware import choose_device, choose_precision, seeded, torch_threads
from omega_training.models.model import Model, make_blueprint
from omega_training.pretrained import weights_file
from omega_training.runs import checks
from omega_training.runs.evaluation import agent_of, agents_of, ladder_of
from omega_training.runs.folder import RunFolder, config_to_resume, run_to_resume
from omega_training.runs.logs import Logs
from omega_training.runs.loop import Loop
from omega_training.runs.run import Callback, Run

_log = logging.getLogger(__name__)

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
        stack.enter_context(compiling_ahead(rehearse, config.make_game()))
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
