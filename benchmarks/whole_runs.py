"""Whole runs of `omega train fast` with a warm cache, today's and the last release's.

Other arguments, such as `--size 7`, go to the command. On side 5, today's aims are 0.6 of the time
at a rating of 2120, and 2170 in the same time.
"""

import argparse
import json
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.checkouts import RELEASE, TODAY, checkout_of, seconds_of
from omega_env.ladder import rate


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.whole_runs", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1000, 1001, 1002])
    parser.add_argument("--games", type=int, default=2400, help="that rate the last weights")
    args, flags = parser.parse_known_args()
    results = defaultdict(list)
    with checkout_of(RELEASE) as earlier, tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def train(checkout: Path, out: str, *changes: str) -> float:
            words = "-m", "omega_env", "train", "fast", *flags, "--out", out, "--set", *changes
            return seconds_of(checkout, folder, *words)

        def measure(setting: str, checkout: Path, seed: int, *changes: str) -> float:
            """Returns the seconds of training, which leave out starting and evaluating."""
            run = folder / f"{setting} {seed}"
            seconds = train(checkout, run.name, f"seed={seed}", *changes)
            rating = rate(run / "latest.safetensors", games=args.games, seed=seed, workers=None)
            summary = json.loads((run / "run.json").read_text())
            results[setting].append((seconds, summary["seconds"], summary["steps"], rating.rating))
            return float(summary["seconds"])

        for checkout in (earlier, TODAY):
            train(checkout, f"compiling {checkout.name}", "steps=1")
        for seed in args.seeds:
            training = measure(RELEASE, earlier, seed)
            measure("today", TODAY, seed)
            measure("today, for as long", TODAY, seed, f"minutes={training / 60}")

    print("| `fast` | seconds | ratio | of training | steps | mean rating | by seed |")
    print("| --- " * 7 + "|")
    before = statistics.mean(seconds for seconds, *_ in results[RELEASE])
    for setting, runs in results.items():
        seconds, training, steps, rating = map(statistics.mean, zip(*runs, strict=True))
        times = f"{seconds:.1f} | {seconds / before:.2f}× | {training:.1f} | {steps:,.0f}"
        by_seed = ", ".join(f"{run[-1]:.0f}" for run in runs)
        print(f"| {setting} | {times} | {rating:.0f} | {by_seed} |")


if __name__ == "__main__":
    main()
