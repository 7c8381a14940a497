"""Print the tables of docs/performance.md, and draw its chart."""

import argparse
import itertools
from pathlib import Path

from benchmarks import chart, scaling
from benchmarks.comparisons import comparisons
from benchmarks.timing import measure, short


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="timings of which each is the median")
    parser.add_argument("--chart", type=Path, default=Path("build/speed.png"))
    parser.add_argument("--only", choices=("peers", "scaling"))
    args = parser.parse_args()

    if args.only != "scaling":
        print(
            "| work, per second | omega-env | peer | peer's rate | ratio |\n" + "| --- " * 5 + "|"
        )
        results = []
        for comparison in comparisons():
            results.append(result := measure(comparison, args.rounds))
            rates = f"{short(result.ours)} | {result.peer} | {short(result.theirs)}"
            print(f"| {result.work} | {rates} | {result.ratio:.2f}× |", flush=True)
        for missed in (result for result in results if result.ratio < result.target):
            print(f"\n{missed.work} v {missed.peer} is below its aim of {missed.target:.2g}×.")
        args.chart.parent.mkdir(parents=True, exist_ok=True)
        chart.draw(results, args.chart)

    if args.only != "peers":
        print("\n| what | measured |\n| --- | --- |")
        timed = (part(args.rounds) for part in (scaling.growth, scaling.threads))
        for what, figure in itertools.chain(*timed, scaling.memory()):
            print(f"| {what} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
