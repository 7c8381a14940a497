"""A run's folder: where each file goes, and that only one run writes there."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import filelock

from omega_env._utils.errors import InputError
from omega_env._utils.files import write_atomically
from omega_env.networks.stored import BEST, LATEST
from omega_training.config import Config, dump_config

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

    def snapshot(self, steps: int) -> Path:
        return self.snapshots / f"{steps:012}.safetensors"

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
        """Make the folder if need be, and keep other runs out of it."""
        while self._alternatives is not None:
            try:
                self.path.mkdir(parents=True)
                self._alternatives = None
            except FileExistsError:  # a run that started at the same time has taken it
                self._locate(next(self._alternatives))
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
