"""Today's speed beside an earlier commit's. Each has a process, and they are timed in turn."""

import argparse
import contextlib
import functools
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from unittest import mock

import omega_env
from benchmarks import ours
from benchmarks.timing import Work, median_rates, short
from omega_env.arena import play_match

_SIMULATIONS = 2000


def _match(agent: str, opponent: str, games: int) -> Work:
    return lambda: play_match("omega", agent, opponent, games).games


def _network_search(threads: int, stride: int) -> Work:
    """At every `stride`-th step of ever new games, since an agent remembers what it has valued."""
    agent, seeds = omega_env.make_agent(f"expert-v2:{_SIMULATIONS}", 0), itertools.count()

    def work() -> int:
        opener = omega_env.make_agent("random", next(seeds))
        position, searches = omega_env.Position(omega_env.make_game()), 0
        with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
            for step in range(44):  # up to where the solver would take over
                is_searched = step >= 4 and step % stride == 0
                position.play((agent if is_searched else opener).act(position))
                searches += is_searched
        return searches * _SIMULATIONS

    return work


def _training(preset: str, steps: int) -> Work:
    import omega_training

    unmeasured = {"games": 2, "opponents": ["random"], "every": 10**9}
    changes = {"steps": steps, "evaluation": unmeasured}
    if preset == "fast":  # releases differ in their planes, and in when a second board begins
        changes |= {"planes": "graph", "selfplay.boards": [{"games": 512}]}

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
        "`expert-v2:2000` simulations through a game, one thread": lambda: _network_search(1, 1),
        "the same, two threads": lambda: _network_search(2, 1),
        "the same at positions far apart, one thread": lambda: _network_search(1, 5),
        "at positions far apart, two threads": lambda: _network_search(2, 5),
        "vector steps against `expert-v2`": lambda: ours.vector_loop(
            "vector_entry_point", opponent="expert-v2"
        ),
        "vector steps against `expert`": lambda: ours.vector_loop(
            "vector_entry_point", opponent="expert"
        ),
        "steps of `fast`, on the planes `graph`": lambda: _training("fast", 100_000),
        "steps of `quickstart`": lambda: _training("quickstart", 8192),
    },
}


def _serve(part: str) -> None:
    """Times the work that each line of input names, with whichever package is on the path."""
    made = functools.cache(lambda name: WORKS[part][name]())
    for line in sys.stdin:
        print(median_rates([made(line.strip())], rounds=1)[0], flush=True)


@contextlib.contextmanager
def _timer(environment: dict[str, str], part: str) -> Iterator[Callable[[str], float]]:
    command = [sys.executable, "-P", __file__, part, "--serve"]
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
    parser.add_argument("--commit", help="(default: the last release)")
    parser.add_argument("--rounds", type=int, default=5, help="timings of which each is the median")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.serve:
        _serve(args.part)
        return

    # Imported here, since the earlier commit also runs this file, and lacks that one.
    from benchmarks.checkouts import RELEASE, TODAY, checkout_of, environment_of

    commit = args.commit or RELEASE
    with (
        checkout_of(commit) as checkout,
        _timer(environment_of(TODAY), args.part) as today,
        _timer(environment_of(checkout), args.part) as earlier,
    ):
        print(f"| per second | today | {commit} | ratio |\n| --- | --- | --- | --- |")
        for name in WORKS[args.part]:
            rates = [(today(name), earlier(name)) for _ in range(args.rounds)]
            new, old = map(statistics.median, zip(*rates, strict=True))
            ratio = statistics.median(one / other for one, other in rates)
            print(f"| {name} | {short(new)} | {short(old)} | {ratio:.2f}× |", flush=True)


if __name__ == "__main__":
    main()
