"""A run as its user sees it, under way or read from its folder, and the callbacks that watch it."""

import functools
import math
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsFloat

import numpy as np
from torch import Tensor

from omega_env._utils.errors import InputError
from omega_env._utils.seed_folder import SeedFolder, refuse_seeds
from omega_env.agents.network import NetworkAgent
from omega_env.core.game import Game
from omega_env.networks.experts import EXPERTS
from omega_env.networks.stored import checkpoint_file, read_stored
from omega_env.reports import Plotted
from omega_training.config import Config
from omega_training.config.loading import resolve
from omega_training.models.checkpoint import load_checkpoint
from omega_training.models.hardware import seeded
from omega_training.models.model import Model
from omega_training.runs.folder import RunFolder

Metrics = dict[str, float]

WINS, DRAWS = "wins/", "draws/"  # and then an opponent's name
RATING = "rating"
RATING_KEYS = RATING, "rating/low", "rating/high"

ARRAYS = (np.generic, np.ndarray, Tensor)


class Run(Plotted):
    """What `train` and `open_run` return, and callbacks are given.

    Attributes:
        history: A dict for each iteration: `steps`, `seconds`, the learner's metrics and those
            given to `log`. An evaluation adds the shares of games `wins/OPPONENT` and
            `draws/OPPONENT`, and on a ladder `rating`, between `rating/low` and `rating/high`.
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
        self._takes_metrics = False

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
        return _load_model(self.folder.latest)

    def agent(
        self, which: str | int = "best", simulations: int = 0, seed: int | None = None
    ) -> NetworkAgent:
        """An agent with the saved weights "best" or "latest", or with those of a snapshot's steps.

        Before the first evaluation, the best are the latest. With no `simulations` of search, it
        plays the likeliest action.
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
        return NetworkAgent(_load_model(path).predictor(path), simulations, seed)

    def log(self, figures: Mapping[str, SupportsFloat]) -> None:
        """From a callback's `on_iteration` or `on_evaluation`, add to this entry of `history`.

        It takes numbers of Python, NumPy or torch by name, and leaves out NaN and infinity.
        """
        if not self._takes_metrics:
            raise InputError("call run.log from a callback's on_iteration or on_evaluation")
        if not isinstance(figures, Mapping):
            raise InputError(f"run.log takes a dict of numbers by name, not {figures!r}")
        for key in figures:
            if key in ("steps", "seconds", *RATING_KEYS) or str(key).startswith((WINS, DRAWS)):
                raise InputError(f"the run itself logs {key!r}; give your figure another name")
        self.history[-1] |= loggable(figures)

    def __fspath__(self) -> str:
        return os.fspath(self.path)


class Seeds(Plotted, list[Run]):
    """The runs in the folder of seeds at `path`, as a list. It also serves as that path.

    The seeds that have yet to start are `missing`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        folder = SeedFolder(Path(os.path.expanduser(path)))
        if not (seeds := folder.seeds()):
            raise InputError(f"{folder.path} is not a folder of seeds")
        self.path = folder.path
        self.missing = [one for one in seeds if not RunFolder(folder.run(one)).config.is_file()]
        super().__init__(read_run(folder.run(one)) for one in seeds if one not in self.missing)

    def __fspath__(self) -> str:
        return os.fspath(self.path)


def is_metric(name: object, value: object) -> bool:
    is_single = math.prod(getattr(value, "shape", ())) == 1
    return isinstance(name, str) and isinstance(value, SupportsFloat) and is_single


def loggable(figures: Mapping[str, Any]) -> Metrics:
    """The finite ones, as plain numbers of seven digits."""
    plain = {}
    for name, value in figures.items():
        if not is_metric(name, value):
            raise InputError(f"a figure is one number under a name, not {name!r}: {value!r}")
        number = float(value.item() if isinstance(value, ARRAYS) else value)
        if math.isfinite(number):
            plain[name] = float(f"{number:.7g}")
    return plain


def share_done(config: Config, steps: int, seconds: float) -> float:
    by_time = seconds / 60 / config.minutes if config.minutes else 0
    return min(1, max(by_time, steps / config.steps))


def _load_model(path: Path) -> Model:
    with seeded(0):  # building it borrows torch's generator, which a run in a thread may hold
        return load_checkpoint(path).model


def open_run(path: str | os.PathLike[str]) -> Run | Any:
    """The run in a folder, or the `Seeds` in a folder of seeds, as last saved.

    They may be training. To a type checker it is a run, so typed code calls `Seeds(path)`.
    """
    place = Path(os.path.expanduser(path))
    if not RunFolder(place).config.is_file() and SeedFolder(place).seeds():
        return Seeds(place)
    return read_run(place)


def read_run(path: str | os.PathLike[str]) -> Run:
    folder = RunFolder(Path(os.path.expanduser(path)))
    if not folder.config.is_file():
        refuse_seeds(folder.path)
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
    """

    def on_start(self, run: Run) -> bool | None:
        """Called once, before the first iteration. A resumed run has its history already."""
        return None

    def on_iteration(self, run: Run, figures: Metrics) -> bool | None:
        """Called after each iteration and any evaluation, with the new entry of `run.history`."""
        return None

    def on_evaluation(self, run: Run, results: Metrics) -> bool | None:
        """Called after `on_iteration`, with `steps`, `wins/OPPONENT` and `draws/OPPONENT`."""
        return None

    def on_save(self, run: Run) -> bool | None:
        """Called when the run's folder has been brought up to date."""
        return None

    def on_end(self, run: Run) -> None:
        """Called once, however the run ends."""
