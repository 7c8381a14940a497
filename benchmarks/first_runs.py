"""The time that an empty compile cache adds, today and at the last release."""

import argparse
import statistics
import tempfile
from pathlib import Path

from benchmarks.checkouts import RELEASE, TODAY, checkout_of, seconds_of

_STEP = "import omega_env; env = omega_env.omega_v0.env(); env.reset(); env.last(); env.step(0)"
_OMEGA = "-m", "omega_env"
PROGRAMS = {
    "step": ("-c", _STEP),
    "rate": (*_OMEGA, "rate", "heuristic"),
    "train": (*_OMEGA, "train", "fast", "--set", "steps=1"),
}


def _cold_and_warm(checkout: Path, words: tuple[str, ...]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        return [seconds_of(checkout, Path(folder), *words) for _ in range(2)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.first_runs", description=__doc__)
    parser.add_argument("programs", nargs="+", choices=PROGRAMS)
    parser.add_argument("--rounds", type=int, default=3, help="timings of which each is the median")
    args = parser.parse_args()
    print(f"| seconds | first | later | first at {RELEASE} | later | added, whose aim is 0.4× |")
    print("| --- " * 6 + "|")
    with checkout_of(RELEASE) as earlier:
        for name in args.programs:
            rounds = [
                _cold_and_warm(TODAY, PROGRAMS[name]) + _cold_and_warm(earlier, PROGRAMS[name])
                for _ in range(args.rounds)
            ]
            seconds = [f"{statistics.median(one):.2f}" for one in zip(*rounds, strict=True)]
            ratio = statistics.median((a - b) / (c - d) for a, b, c, d in rounds)
            print(f"| {name} | {' | '.join(seconds)} | {ratio:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
