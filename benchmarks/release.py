"""Today's speed beside an earlier commit's. Each has a process, and they are timed in turn."""

import argparse
import contextlib
import functools
import io
import os
import statistics
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import omega_env
from benchmarks import ours
from benchmarks.timing import Work, median_rates, short
from omega_env.arena import play_match

RELEASE = "f94cda3"
_DROPPED = ("beautifulsoup4", "soupsieve", "joblib", "scipy")  # which that release imports
_ROOT = Path(__file__).parents[1]


def _match(agent: str, opponent: str, games: int) -> Work:
    return lambda: play_match("omega", agent, opponent, games).games


def _network_search(simulations: int) -> Work:
    agent = omega_env.make_agent(f"expert-v2:{simulations}", 0)
    position = omega_env.Position.from_moves(omega_env.make_game(), range(0, 60, 3))
    return lambda: simulations * len([agent.act(position)])


def _training(preset: str, steps: int) -> Work:
    import omega_training

    unmeasured = {"games": 2, "opponents": ["random"], "every": 10**9}
    changes = {"steps": steps, "evaluation": unmeasured}
    if preset == "fast":  # releases differ in when a short run reaches its second board
        changes["selfplay.boards"] = [{"games": 512}]

    def work() -> int:
        with tempfile.TemporaryDirectory() as folder:
            return omega_training.train(preset, folder, overrides=changes, progress=False).steps

    return work


WORKS: dict[str, dict[str, Callable[[], Work]]] = {
    "games": {
        "AEC steps, side 5": lambda: ours.aec_loop(omega_env.omega_v0.env(size=5)),
        "batch steps, side 7": lambda: ours.batch_loop("omega", 1024, 120, size=7),
        "batch steps, Oomw": lambda: ours.batch_loop("oomw", 1024, 200),
        "vector steps against `greedy`": lambda: ours.vector_loop("vector_entry_point"),
        "arena games, `greedy` v `random`": lambda: _match("greedy", "random", 512),
        "`mcts` simulations": lambda: ours.search(10_000),
    },
    "learner": {
        "`expert-v2:2000` simulations": lambda: _network_search(2000),
        "vector steps against `expert-v2`": lambda: ours.vector_loop(
            "vector_entry_point", opponent="expert-v2"
        ),
        "steps of `fast`": lambda: _training("fast", 100_000),
        "steps of `quickstart`": lambda: _training("quickstart", 8192),
    },
}


def _serve(part: str) -> None:
    """Times the work that each line of input names, with whichever package is on the path."""
    made = functools.cache(lambda name: WORKS[part][name]())
    for line in sys.stdin:
        print(median_rates([made(line.strip())], rounds=1)[0], flush=True)


@contextlib.contextmanager
def _timer(checkout: Path, part: str) -> Iterator[Callable[[str], float]]:
    path = os.pathsep.join([str(checkout), str(checkout / "training")])
    command = [sys.executable, "-P", __file__, part, "--serve"]
    environment = os.environ | {"PYTHONPATH": path}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True) as server:

        def rate(name: str) -> float:
            assert server.stdin and server.stdout
            print(name, file=server.stdin, flush=True)
            return float(server.stdout.readline())

        yield rate


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.release", description=__doc__)
    parser.add_argument("part", choices=WORKS)
    parser.add_argument("--commit", default=RELEASE)
    parser.add_argument("--rounds", type=int, default=5, help="timings of which each is the median")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        _serve(args.part)
        return

    archive = subprocess.check_output(["git", "archive", "--format=zip", args.commit], cwd=_ROOT)
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
        install = "pip", "install", "--quiet", "--no-deps", "--target", folder, *_DROPPED
        subprocess.run([sys.executable, "-m", *install], check=True)
        with _timer(_ROOT, args.part) as today, _timer(Path(folder), args.part) as earlier:
            print(f"| per second | today | {args.commit} | ratio |\n| --- | --- | --- | --- |")
            for name in WORKS[args.part]:
                rates = [(today(name), earlier(name)) for _ in range(args.rounds)]
                new, old = map(statistics.median, zip(*rates, strict=True))
                print(f"| {name} | {short(new)} | {short(old)} | {new / old:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
