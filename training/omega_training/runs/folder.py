"""A run's folder: its files, that only one run writes there, and by what config it resumes."""

import contextlib
import itertools
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from omega_env._utils.errors import InputError
from omega_env._utils.files import write_atomically
from omega_env.networks.stored import BEST, LATEST, read_stored
from omega_training.algorithms.learner import learner_class
from omega_training.config import Config, dump_config
from omega_training.config.layers import Overrides, Source, parsed_overrides
from omega_training.config.loading import cannot_change, resolve
from omega_training.preset_files import presets

FORMAT_VERSION = 1
_LOCK, _PARTIAL = ".lock", ".*.partial"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self._locate(Path(path))
        self._alternatives: Iterator[Path] | None = None

    def _locate(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.summary = path / "run.json"
        self.best = path / BEST
        self.latest = path / LATEST
        self.snapshots = path / "snapshots"
        self.copies = path / "copies"
        self.table = path / "progress.csv"
        self.curve = path / "learning-curve.png"
        self.tensorboard = path / "tensorboard"

    @classmethod
    def unused(cls, name: str) -> "RunFolder":
        """`runs/NAME`, or `runs/NAME-2` and so on where that is taken, now or by `locked`."""
        paths = (Path("runs", name if n == 1 else f"{name}-{n}") for n in itertools.count(1))
        free = (path for path in paths if not path.exists())
        folder = cls(next(free))
        folder._alternatives = free
        return folder

    @classmethod
    def only(cls, name: str) -> "RunFolder":
        """The run that `unused` made for this name, unless it has made several."""
        if Path("runs", f"{name}-2").exists():
            raise InputError(f"runs/ has several runs of {name}; name the folder to resume")
        return cls(Path("runs", name))

    def snapshots_by_step(self) -> dict[int, Path]:
        paths = self.snapshots.glob("*.safetensors")
        return dict(sorted((int(path.stem), path) for path in paths if path.stem.isdecimal()))

    def check_is_new(self) -> None:
        if self._alternatives is not None:
            return
        marks = self.summary, self.latest, self.path / _LOCK
        if self.config.exists() and any(mark.exists() for mark in marks):
            raise InputError(
                f"{self.path} already holds a run; add --resume, or choose another --out"
            )
        is_file = self.path.exists() and not self.path.is_dir()
        if is_file or any(not (e.name == _LOCK or e.match(_PARTIAL)) for e in self.path.glob("*")):
            raise InputError(f"{self.path} exists and is not an empty folder; choose another --out")

    def check_is_run(self) -> None:
        if not self.config.is_file():
            raise InputError(f"there is no run to resume in {self.path}: it has no config.yaml")
        # Only a run that was killed before its first save may start again from nothing.
        if not self.latest.exists() and (self.best.exists() or self.table.exists()):
            raise InputError(
                f"the run in {self.path} has lost {LATEST}; put it back to resume, "
                "or start a new run with --init"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        while (alternatives := self._alternatives) is not None:
            try:
                self.path.mkdir(parents=True)
                self._alternatives = None
            except FileExistsError:  # a run that started at the same time has taken it
                self._locate(next(alternatives))
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(timeout=0)
        except filelock.Timeout as error:
            raise InputError(f"another process is training in {self.path}") from error
        with lock:
            try:
                for left_by_a_kill in [*self.path.glob(_PARTIAL), *self.snapshots.glob(_PARTIAL)]:
                    left_by_a_kill.unlink()
                yield
            finally:
                with contextlib.suppress(OSError):  # on Windows, releasing the lock removes it
                    (self.path / _LOCK).unlink()

    def write_config(self, config: Config) -> None:
        write_atomically(self.config, dump_config(config).encode(), patience=15)


def run_to_resume(source: Source | None, out: Path | None) -> tuple[RunFolder, Source]:
    """The run, and the config by which it goes on."""
    if not isinstance(source, str | os.PathLike):
        if out is None:
            raise InputError("name the run to resume, with its folder as the config or as out")
        folder = RunFolder(out)
        folder.check_is_run()
        return folder, folder.config if source is None else source
    given = Path(os.path.expanduser(source))
    holder = RunFolder(given.parent)
    if given in (holder.config, holder.latest, holder.best) and holder.summary.is_file():
        given = holder.path
    is_file = given.is_file()
    if given.is_dir() or not (is_file or source in presets()):
        if out is not None and out.resolve() != given.resolve():
            raise InputError(f"a run goes on in its own folder, so leave out --out or {given}")
        folder = RunFolder(given)
    else:
        folder = RunFolder(out) if out else RunFolder.only(given.stem)
    folder.check_is_run()
    # A preset only names the run, which goes on with its own config. A file may have been edited.
    return folder, given if is_file else folder.config


def config_to_resume(folder: RunFolder, source: Source, overrides: Overrides) -> Config:
    """The config that a run goes on with, checked against its latest checkpoint."""
    if not folder.latest.exists():
        return resolve(source, overrides, to_train=True)
    saved = read_stored(folder.latest, notes=True)
    if "structure" not in saved.notes:
        raise InputError("the latest checkpoint holds weights only; start from it with --init")
    init = resolve(folder.config, saved=saved).init  # which may have come from --init
    changes = ({"init": init} if init else {}) | dict(parsed_overrides(overrides))
    config = resolve(source, changes, saved=saved, to_train=True)
    stored = {"init": init, "optimiser": "muon"} | saved.notes["structure"]  # 0.1 noted neither
    remarks = learner_class(config.algorithm).remarks
    for key, value in structure(config).items():
        if conflict := next(_conflicts(key, stored.get(key, value), value, remarks), None):
            raise cannot_change(conflict)
    return config


def structure(config: Config) -> dict[str, Any]:
    """What a run's saved state depends on, besides its network, and so what cannot change."""
    game = config.make_game()
    fixed = {
        "algorithm": config.algorithm,
        "init": config.init,
        "optimiser": config.optimiser,
        "game": {"name": game.name, "version": game.version, **game.options},
    } | learner_class(config.algorithm).fixed(config)
    return dict(json.loads(json.dumps(fixed)))  # as a checkpoint holds it


def _conflicts(key: str, stored: Any, current: Any, remarks: Mapping[str, str]) -> Iterator[str]:
    """Each difference in words. A key that one side lacks is none: a release may add options."""
    if isinstance(stored, dict) and isinstance(current, dict):
        if ("board_map" in stored) != ("board_map" in current):
            yield f"{key}.board_map"
        for name in stored:
            if name in current:
                yield from _conflicts(f"{key}.{name}", stored[name], current[name], remarks)
    elif _are_boards(stored) and _are_boards(current):
        if len(stored) != len(current):
            yield f"the number of {key} from {len(stored)} to {len(current)}"
        for old, new in zip(stored, current, strict=False):
            yield from _conflicts(f"{key}.options", old, new, remarks)
    elif stored != current:
        what = f"{key}, {remarks[key]}," if key in remarks else key
        yield f"{what} from {json.dumps(stored)} to {json.dumps(current)}"


def _are_boards(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
