"""A run's folder: where each file goes, and that only one run writes there."""

import contextlib
import itertools
import json
import platform
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

import filelock

from omega_env.errors import InputError
from omega_env.files import write_atomically
from omega_training.config import Config, dump_config
from omega_training.models.checkpoint import BEST, LATEST

FORMAT_VERSION = 1
_LIBRARIES = ("omega-env", "torch", "numba", "numpy", "gymnasium", "sb3-contrib")
_LOCK = ".lock"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.summary = path / "run.json"
        self.best = path / BEST
        self.latest = path / LATEST
        self.table = path / "progress.csv"
        self.curve = path / "learning-curve.png"
        self.tensorboard = path / "tensorboard"

    @classmethod
    def unused(cls, name: str) -> "RunFolder":
        """`runs/NAME`, or `runs/NAME-2` and so on where that is taken."""
        paths = (Path("runs", name if n == 1 else f"{name}-{n}") for n in itertools.count(1))
        return cls(next(path for path in paths if not path.exists()))

    @classmethod
    def only(cls, name: str) -> "RunFolder":
        """The run that `unused` made for this name, unless it has made several."""
        if Path("runs", f"{name}-2").exists():
            raise InputError(f"runs/ has several runs of {name}; name the folder to resume")
        return cls(Path("runs", name))

    def check_is_new(self) -> None:
        if self.config.exists() and self.summary.exists():
            raise InputError(
                f"{self.path} already holds a run; add --resume, or choose another --out"
            )
        is_file = self.path.exists() and not self.path.is_dir()
        if is_file or any(entry.name != _LOCK for entry in self.path.glob("*")):
            raise InputError(f"{self.path} exists and is not an empty folder; choose another --out")

    def check_is_run(self) -> None:
        if not self.config.is_file():
            raise InputError(
                f"there is no run to resume in {self.path}: it has no {self.config.name}"
            )
        # Only a run that was killed before its first save may start again from nothing.
        if not self.latest.exists() and (self.best.exists() or self.table.exists()):
            raise InputError(
                f"the run in {self.path} has lost {LATEST}; put it back to resume, "
                "or start a new run with --init"
            )

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = filelock.FileLock(self.path / _LOCK).acquire(timeout=0)
        except filelock.Timeout as error:
            raise InputError(f"another process is training in {self.path}") from error
        with lock:
            for left_by_a_kill in self.path.glob(".*.partial"):
                left_by_a_kill.unlink()
            yield

    def write_config(self, config: Config) -> None:
        write_atomically(self.config, dump_config(config).encode())

    def write_summary(self, progress: Mapping[str, Any]) -> None:
        versions = {name: metadata.version(name) for name in _LIBRARIES}
        versions["python"] = platform.python_version()
        summary = {"format": FORMAT_VERSION, **progress, "versions": versions}
        write_atomically(self.summary, (json.dumps(summary, indent=2) + "\n").encode())
