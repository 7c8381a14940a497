"""A run as its user sees it, under way or read from its folder, and the callbacks that watch it."""

import contextlib
import functools
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, SupportsFloat

import numpy as np
from torch import Tensor

from omega_env._utils.errors import InputError
from omega_env.agents.network import NetworkAgent
from omega_env.core.game import Game
from omega_env.networks.experts import EXPERTS
from omega_env.networks.stored import checkpoint_file, read_stored
from omega_training.config import Config
from omega_training.config.loading import resolve
from omega_training.models.checkpoint import load_checkpoint
from omega_training.models.model import Model
from omega_training.runs.folder import RunFolder
from omega_training.runs.isolation import seeded

Metrics = dict[str, float]

WINS, DRAWS = "wins/", "draws/"  # and then an opponent's name
RATING_KEYS = RATING, RATING_LOW, RATING_HIGH = "rating", "rating/low", "rating/high"

_ARRAYS = (np.generic, np.ndarray, Tensor)


class Run:
    """What `train` and `open_run` return, and callbacks are given.

    Attributes:
        config: Every setting.
        game: The game and board that it trains on.
        steps: How many it has taken.
        history: A dict for each iteration, which `pandas.DataFrame` takes as it is: `steps`,
            `seconds`, the learner's figures, those given to `log` and, after an evaluation, the
            shares of games `wins/OPPONENT` and `draws/OPPONENT`. Where the game has a ladder, an
            evaluation also gives `rating`, with its interval in `rating/low` and `rating/high`.
        best: The `steps` and results of the best evaluation, or None before the first.
        changes: What each resume changed in the config.
        expert: The version that the opponent `expert` had when the run began, and keeps in it.
        folder: The paths of its files, such as `folder.best` and `folder.latest`.
    """

    def __init__(
        self, folder: RunFolder, config: Config, game: Game, steps: int, notes: Mapping[str, Any]
    ) -> None:
        self.folder, self.config, self.game, self.steps = folder, config, game, steps
        self.history: list[Metrics] = notes.get("history", [])
        self.best: Metrics | None = notes.get("best")
        self.changes: list[dict[str, Any]] = notes.get("changes", [])
        # Release 0.1 did not note it.
        self.expert: str = notes.get("expert", "expert-v2") if steps else EXPERTS["expert"]
        self._copies: dict[str, str] = notes.get("copies", {})  # by the name in the config
        self._config_format: int = notes.get("config_format", 1) if steps else config.format
        self._open_entry: Metrics | None = None

    def _notes(self) -> dict[str, Any]:
        return {
            "config": self.config.in_use("json"),
            "config_format": self._config_format,
            "history": self.history,
            "best": self.best,
            "changes": self.changes,
            "expert": self.expert,
            "copies": self._copies,
        }

    @property
    def path(self) -> Path:
        """The run's folder. A `Run` also serves as this path."""
        return self.folder.path

    @property
    def seconds(self) -> float:
        """The time spent training, without compiling, evaluating and saving."""
        return self.history[-1]["seconds"] if self.history else 0.0

    @property
    def is_finished(self) -> bool:
        """Whether it has reached its config's `steps` or `minutes`."""
        is_late = self.seconds >= 60 * (self.config.minutes or math.inf)
        return is_late or self.steps >= self.config.steps

    @property
    def snapshots(self) -> dict[int, Path]:
        """The checkpoints that `snapshot_every` has kept, by their steps, in order."""
        kept = self.folder.snapshots_by_step()
        return {steps: path for steps, path in kept.items() if steps <= self.steps}

    @functools.cached_property
    def model(self) -> Model:
        """The latest network. In a callback it is the one in training."""
        return load_model(self.folder.latest)

    def agent(
        self, which: str | int = "best", simulations: int = 0, seed: int | None = None
    ) -> NetworkAgent:
        """An agent with saved weights, which later training does not change.

        Args:
            which: "best", "latest", or the steps of a snapshot. Before the first evaluation,
                the best are the latest.
            simulations: Of search for each step. With 0 it plays the likeliest action.
            seed: For the search.
        """
        if which == "best":
            path = checkpoint_file(self.path)
        elif which == "latest":
            path = self.folder.latest
        elif not isinstance(which, str) and which in self.snapshots:
            path = self.snapshots[which]
        else:
            choices = ", ".join(map(repr, ["best", "latest", *self.snapshots]))
            raise InputError(f"the run has no weights {which!r}; choose from {choices}")
        return NetworkAgent(load_model(path).predictor(path), simulations, seed)

    def log(self, figures: Mapping[str, SupportsFloat]) -> None:
        """Add figures of your own to this iteration's entry of `history`.

        Call it from a callback's `on_iteration` or `on_evaluation`. The figures are saved with
        the run, and reach `progress.csv`, TensorBoard and the callbacks that come later.

        Args:
            figures: Numbers of Python, NumPy or torch, by name. NaN and infinity are left out.

        Example:
            ```python
            run.log({"mine/norm": run.model.network.stem.norm()})
            ```
        """
        if self._open_entry is None:
            raise InputError("call run.log from a callback's on_iteration or on_evaluation")
        if not isinstance(figures, Mapping):
            raise InputError(f"run.log takes a dict of numbers by name, not {figures!r}")
        for key in figures:
            if key in ("steps", "seconds", *RATING_KEYS) or str(key).startswith((WINS, DRAWS)):
                raise InputError(f"the run itself logs {key!r}; give your figure another name")
        self._open_entry |= loggable(figures)

    @contextlib.contextmanager
    def _logging(self) -> Iterator[None]:
        """Within this, the last entry of the history takes more figures."""
        self._open_entry = entry = self.history[-1]
        try:
            yield
        finally:
            self._open_entry = None
            # JSON cannot hold what a callback may have written straight into the history.
            for key, value in entry.items():
                if isinstance(value, _ARRAYS):
                    entry[key] = value.tolist()

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __repr__(self) -> str:
        state = "finished" if self.is_finished else "unfinished"
        return f"<Run {self.path}: {self.config.algorithm}, {self.steps:,} steps, {state}>"


def is_metric(name: object, value: object) -> bool:
    is_single = math.prod(getattr(value, "shape", ())) == 1
    return isinstance(name, str) and isinstance(value, SupportsFloat) and is_single


def loggable(figures: Mapping[str, Any]) -> Metrics:
    """The finite ones, as plain numbers of seven digits."""
    plain = {}
    for name, value in figures.items():
        if not is_metric(name, value):
            raise InputError(f"a figure is one number under a name, not {name!r}: {value!r}")
        number = float(value.item() if isinstance(value, _ARRAYS) else value)
        if math.isfinite(number):
            plain[name] = float(f"{number:.7g}")
    return plain


def share_done(config: Config, steps: int, seconds: float) -> float:
    by_time = seconds / 60 / config.minutes if config.minutes else 0
    return min(1, max(by_time, steps / config.steps))


def scheduled_step(run: Run) -> int:
    """Where a run is in its schedules. In one that has `minutes`, they may follow the clock."""
    if run.config.schedule_steps is None:
        return run.steps
    return int(run.config.schedule_steps * share_done(run.config, run.steps, run.seconds))


def load_model(path: Path) -> Model:
    with seeded(0):  # building it borrows torch's generator, which a run in a thread may hold
        return load_checkpoint(path).model


def open_run(path: str | os.PathLike[str]) -> Run:
    """The run in a folder, as of its last save. It may still be training.

    Example:
        ```python
        run = omega_training.open_run("runs/fast")
        print(run.best, run.agent("latest"))
        ```
    """
    folder = RunFolder(Path(os.path.expanduser(path)))
    if not folder.config.is_file():
        raise InputError(f"there is no run in {folder.path}: it has no {folder.config.name}")
    folder.check_is_run()
    if not folder.latest.exists():
        config = resolve(folder.config)
        return Run(folder, config, config.make_game(), 0, {})
    saved = read_stored(folder.latest, notes=True)
    return Run(folder, resolve(folder.config, saved=saved), saved.game, saved.steps, saved.notes)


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

    def on_iteration(self, run: Run, figures: Metrics) -> bool | None:
        """Called after each iteration and any evaluation, with the new entry of `run.history`.

        Here and in `on_evaluation`, `run.log` adds figures of your own to that entry.
        """
        return None

    def on_evaluation(self, run: Run, results: Metrics) -> bool | None:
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
