"""Today's package and an earlier commit's, for benchmarks that time them in turn."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

RELEASE = "1dfe203"
TODAY = Path(__file__).parents[1]
_DROPPED = ("charset-normalizer",)  # which that release imports


@contextlib.contextmanager
def checkout_of(commit: str) -> Iterator[Path]:
    archive = subprocess.check_output(["git", "archive", "--format=zip", commit], cwd=TODAY)
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        install = "pip", "install", "--quiet", "--no-deps", "--target", folder, *_DROPPED
        subprocess.run([sys.executable, "-m", *install], check=True)
        yield Path(folder)


def environment_of(checkout: Path) -> dict[str, str]:
    """In which `python -P` imports that checkout's packages."""
    return os.environ | {"PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "training")])}


def seconds_of(checkout: Path, folder: Path, *words: str) -> float:
    """Time Python on these arguments, in a `folder` that also holds the compile cache."""
    environment = environment_of(checkout) | {"NUMBA_CACHE_DIR": str(folder)}
    command, started = [sys.executable, "-P", *words], time.perf_counter()
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return time.perf_counter() - started
