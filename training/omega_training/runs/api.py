"""Training from Python, in one call."""

import os
from collections.abc import Iterable
from pathlib import Path

from omega_env.errors import InputError
from omega_training.config import make_config
from omega_training.config.loading import Overrides, Source
from omega_training.runs.callbacks import Callback, checked_callbacks
from omega_training.runs.folder import RunFolder
from omega_training.runs.resuming import run_to_resume
from omega_training.runs.run import Run
from omega_training.runs.trainer import train_in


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
    """Train an agent, as `omega train` does.

    It works in a notebook and in a thread, reports to the logger `omega_training`, and leaves
    the global random state, torch's threads and the signal handlers as it found them.

    Args:
        config: A preset's name, a YAML file, a dict or a `Config`. With `resume` it may also
            be a run or its folder, or be left out.
        out: The run's folder. By default it is a new one under `runs/`.
        overrides: Values by dotted key, as in `{"game.size": 6, "init": "expert"}`.
        callbacks: They see each iteration, evaluation and save, and may stop the run.
        resume: Whether to go on with a run that exists.
        workers: Processes for an algorithm that uses them. By default `alphazero` has one for
            each core, and `selfplay` is one process with threads.
        ray: The address of a Ray cluster for those workers, or "" to start one here.
        progress: Whether to show a progress bar and each evaluation on stderr.

    Returns:
        The run, saved. Its `is_finished` is False if a callback stopped it.

    Raises:
        InputError: For bad input, before anything is written, or if training diverges.
        KeyboardInterrupt: After Ctrl-C or SIGTERM, once the run has been saved.

    Example:
        ```python
        run = omega_training.train("fast", "runs/a", overrides={"steps": 200_000})
        agent = run.agent()
        ```
    """
    callbacks = checked_callbacks(callbacks)
    path = None if out is None else Path(os.path.expanduser(out))
    if resume:
        folder, config = run_to_resume(config, path)
    elif config is None:
        raise InputError("name a preset or a config file, or pass a dict or a Config")
    checked = make_config(config, overrides or ())
    if not resume:
        name = Path(config).stem if isinstance(config, str | os.PathLike) else checked.algorithm
        folder = RunFolder(path) if path else RunFolder.unused(name)
    return train_in(folder, checked, resume, workers, ray, callbacks, progress)
