"""Whole runs of `omega train fast`, today's and the last release's, on side 5."""

import argparse
import csv
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.checkouts import RELEASE, TODAY, checkout_of, environment_of
from omega_env.ladder import rate

_GAMES = 2400


def _train(checkout: Path, caches: Path, out: Path, *changes: str) -> float:
    """Returns the command's seconds."""
    command = sys.executable, "-P", "-m", "omega_env", "train", "fast", "--out", str(out), "--set"
    environment = environment_of(checkout) | {"NUMBA_CACHE_DIR": str(caches / checkout.name)}
    started = time.perf_counter()
    subprocess.run([*command, *changes], env=environment, check=True, capture_output=True)
    return time.perf_counter() - started


def _compiling(checkout: Path, caches: Path) -> float:
    with tempfile.TemporaryDirectory() as runs:
        cold, warm = (_train(checkout, caches, Path(runs, name), "steps=1") for name in "ab")
    return cold - warm


def _seconds_and_rating(checkout: Path, caches: Path, seed: int, *changes: str) -> list[float]:
    with tempfile.TemporaryDirectory() as runs:
        out = Path(runs, "run")
        _train(checkout, caches, out, f"seed={seed}", *changes)
        *_, last = csv.DictReader((out / "progress.csv").read_text().splitlines())
        rating = rate(out / "latest.safetensors", games=_GAMES, seed=seed).rating
    return [float(last["seconds"]), rating]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.whole_runs", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1000, 1001, 1002])
    args = parser.parse_args()
    with checkout_of(RELEASE) as earlier, tempfile.TemporaryDirectory() as folder:
        caches = Path(folder)
        new, old = _compiling(TODAY, caches), _compiling(earlier, caches)
        print(f"An empty cache adds {new:.0f} s, and at {RELEASE} {old:.0f} s: {new / old:.2f}×\n")
        settings = {
            RELEASE: (earlier, []),
            "today": (TODAY, []),
            "today, `steps=850000`": (TODAY, ["steps=850000"]),
        }
        runs = [
            [_seconds_and_rating(where, caches, seed, *rest) for where, rest in settings.values()]
            for seed in args.seeds
        ]
    print("| `fast` | seconds of training | mean rating | by seed |\n| --- | --- | --- | --- |")
    for name, *by_seed in zip(settings, *runs, strict=True):
        seconds, ratings = zip(*by_seed, strict=True)
        means = f"{statistics.mean(seconds):.0f} | {statistics.mean(ratings):.0f}"
        print(f"| {name} | {means} | {', '.join(f'{rating:.0f}' for rating in ratings)} |")


if __name__ == "__main__":
    main()
