"""Today's speed beside an earlier commit's. Each has a process, and they are timed in turn."""

import argparse
import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from unittest import mock

import gymnasium
import numpy as np

import omega_env
from benchmarks import ours
from benchmarks.timing import Work, _rate, short
from omega_env.arena import play_match
from omega_env.records import GameRecord


def _match(agent: str, opponent: str, games: int) -> Work:
    return lambda: play_match("omega", agent, opponent, games).games


def _network_search(name: str, threads: int, stride: int = 1, size: int = 5) -> Work:
    """At every `stride`-th step of ever new games, since an agent remembers what it has valued."""
    agent, seeds = omega_env.make_agent(name, 0), itertools.count()
    game, simulations = omega_env.make_game(size=size), int(name.partition(":")[2])

    def work() -> int:
        opener = omega_env.make_agent("random", next(seeds))
        position, searches = omega_env.Position(game), 0
        with mock.patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
            for step in range(game.cells - 17):  # up to where the solver would take over
                is_searched = step >= 4 and step % stride == 0
                position.play((agent if is_searched else opener).act(position))
                searches += is_searched
        return searches * simulations

    return work


def _against_expert(size: int) -> Work:
    """Whole games in a vector env, with the learner's random actions drawn beforehand."""
    env = gymnasium.make_vec("omega_env/Omega-v0", 256, opponent="expert", size=size)
    info, rng, script = env.reset(seed=0)[1], np.random.default_rng(0), []
    for _ in range(omega_env.make_game(size=size).cells // 4 * 2):
        script.append(ours.random_legal(info["action_mask"], rng))
        info = env.step(script[-1])[-1]

    def work() -> int:
        env.reset(seed=0)
        return sum(len(env.step(actions)[1]) for actions in script)

    return work


def _omega(*arguments: str) -> None:
    command = [sys.executable, "-P", "-m", "omega_env", *arguments]
    subprocess.run(command, check=True, capture_output=True)


def _rating(games: int) -> Work:
    """`expert-v1` has about the size and the strength of a run of `fast`."""

    def work() -> int:
        _omega("rate", "expert-v1", "--size", "10", "--games", str(games))
        return games

    return work


def _analysis() -> Work:
    """Of a new game each time, since the solver's share differs widely between them."""
    game, seeds = omega_env.make_game(size=10), itertools.count(1000)

    def work() -> int:
        agent = omega_env.make_agent("expert-v3:temperature=1", next(seeds))
        position, moves = omega_env.Position(game), []
        while not position.is_over:
            moves.append(agent.act(position))
            position.play(moves[-1])
        record = GameRecord(game, ("one", "other"), tuple(moves), ())
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "game.jsonl")).write_text(record.to_line() + "\n")
            _omega("analyse", str(path))
        return len(moves)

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
        "`expert-v2:2000` simulations, one thread": lambda: _network_search("expert-v2:2000", 1),
        "the same, two threads": lambda: _network_search("expert-v2:2000", 2),
        "`expert:200` simulations, one thread": lambda: _network_search("expert:200", 1),
        "`expert:200` simulations, two threads": lambda: _network_search("expert:200", 2),
        "the same at positions far apart": lambda: _network_search("expert:200", 2, 5),
        "the same on side 10": lambda: _network_search("expert:200", 2, 5, 10),
        "vector steps against `expert`, side 5": lambda: _against_expert(5),
        "vector steps against `expert`, side 10": lambda: _against_expert(10),
        "steps of `fast`, on the planes `graph`": lambda: _training("fast", 100_000),
        "steps of `quickstart`": lambda: _training("quickstart", 8192),
    },
    "commands": {
        "games of `omega rate expert-v1 --size 10`, 1,200 in all": lambda: _rating(1200),
        "steps of `omega analyse`, side 10": _analysis,
    },
}


def _serve(part: str) -> None:
    """Times the work that each line of input names, with whichever package is on the path."""
    made: dict[str, Work] = {}
    for name in map(str.strip, sys.stdin):
        if name not in made:
            made[name] = WORKS[part][name]()
            made[name]()  # which compiles
        print(_rate(made[name], seconds=0.3), flush=True)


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
