"""Measure whichever baselines the folder lacks, and write their data, tables and chart there.

A kind of which the folder has nothing keeps its published figures. To publish the others,
copy `baselines.json`, the chart and the tables into the manual.
"""

import argparse
import functools
import json
from pathlib import Path

from benchmarks.baselines import tables
from benchmarks.baselines.jobs import KINDS, jobs, run_job
from benchmarks.baselines.learners import LEARNERS, installed_learners
from omega_env.workers import open_pool

FOLDER = Path("build/baselines")
PUBLISHED = Path(__file__).parents[2] / "docs" / "baselines.json"
FORMAT_VERSION = 1


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.baselines", description=__doc__)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    parser.add_argument("--seconds", type=float, default=60, help="of one core, for a learner")
    parser.add_argument("--only", nargs="*", choices=KINDS, default=KINDS)
    parser.add_argument("--learners", nargs="*", choices=LEARNERS, default=installed_learners())
    parser.add_argument("--workers", type=int, help="(default: one for each core)")
    args = parser.parse_args()

    args.folder.mkdir(parents=True, exist_ok=True)
    due = [job for job in jobs() if job.kind in args.only and not job.file(args.folder).exists()]
    due = [job for job in due if job.kind != "learners" or job.name in args.learners]
    with open_pool(args.workers) as pool:
        for job in pool.map_unordered(functools.partial(run_job, args.folder, args.seconds), due):
            print(f"Saved {job.file(args.folder)}", flush=True)

    done = [(job.kind, file) for job in jobs() if (file := job.file(args.folder)).exists()]
    published = json.loads(PUBLISHED.read_text())
    results = {
        kind: [json.loads(file.read_text()) for its_kind, file in done if its_kind == kind]
        or published[kind]
        for kind in KINDS
    }
    stored = {"version": FORMAT_VERSION, **results}
    (args.folder / "baselines.json").write_text(json.dumps(stored, indent=1) + "\n")
    tables.draw(results["learners"], results["agents"], args.folder / "baselines.png")
    for kind, table in tables.TABLES.items():
        print(f"\n{table(results[kind])}", end="")


if __name__ == "__main__":
    main()
