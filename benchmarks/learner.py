"""The `fast` preset beside `quickstart`, and `expert` beside `pretrained`, in one run.

Evaluation is off the clock, and the first use of each compiles before anything is timed.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch

import omega_env
import omega_training
from benchmarks.ours import vector_loop
from benchmarks.timing import Work, median_rates, short
from omega_env.agents.network import evaluate
from omega_env.arrays import Floats, Rows
from omega_env.core.rng import FOR_AGENTS, make_streams
from omega_env.ladder import Rating, rate
from omega_env.search import gumbel
from omega_training.config import make_config
from omega_training.models.hardware import choose_precision
from omega_training.pretrained import PretrainedPredictor

_SHORT_RUN = 1 / 16  # of a preset, for the runs beside a busy process
_UNMEASURED = {"every": 10**9, "games": 2, "opponents": ["random"], "ladder": None}


def _train(preset: str, share: float = 1, **overrides: Any) -> dict[str, float]:
    """The last entry of the run's history."""
    overrides["steps"] = max(1, int(share * make_config(preset).steps))
    with tempfile.TemporaryDirectory() as folder:
        return omega_training.train(preset, folder, overrides=overrides, progress=False).history[-1]


def _seconds_of_a_short_run(preset: str) -> float:
    return _train(preset, _SHORT_RUN, evaluation=_UNMEASURED)["seconds"]


@contextlib.contextmanager
def _timed_ratings() -> Iterator[list[float]]:
    seconds = []

    def timed(*arguments: Any, **options: Any) -> Rating:
        started = time.perf_counter()
        rating = rate(*arguments, **options)
        seconds.append(time.perf_counter() - started)
        return rating

    with mock.patch("omega_training.runs.evaluation.rate", timed):
        yield seconds


@contextlib.contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def _time_and_speed(last: dict[str, float]) -> str:
    return f"{last['seconds']:.0f} s, at {short(last['steps'] / last['seconds'])} steps a second"


def training() -> Iterator[tuple[str, str]]:
    _train("fast", 0)
    with _timed_ratings() as rating:
        started, new = time.perf_counter(), _train("fast")
        whole = time.perf_counter() - started
    yield "`fast`: training time", _time_and_speed(new)
    yield "`fast`: share of the run that goes on its rating", f"{sum(rating) / whole:.1%}"

    precisions = {"float32", str(choose_precision("auto", torch.device("cpu"))).split(".")[1]}
    for precision in sorted(precisions):
        _train("quickstart", 0, evaluation=_UNMEASURED, precision=precision)
        old = _train("quickstart", evaluation=_UNMEASURED, precision=precision)
        ratio = new["seconds"] / old["seconds"]
        yield f"`quickstart` in {precision}", _time_and_speed(old)
        speed = new["steps"] / old["steps"] / ratio
        yield "`fast` over that", f"{ratio:.2f}× the time, and {speed:.1f}× the steps a second"
    alone = _seconds_of_a_short_run("fast")
    with _busy_process():
        slowed = _seconds_of_a_short_run("fast") / alone
    yield "`fast`: time beside one busy process, over time alone", f"{slowed:.2f}×"


def _some_positions() -> list[omega_env.Position]:
    """Through one game on side 5, up to where the solver would take over."""
    agent, position = (
        omega_env.make_agent("heuristic", 0),
        omega_env.Position(omega_env.make_game()),
    )
    return [position.play(agent.act(position)).copy() for _ in range(44)][3::10]


def _searching(name: str, simulations: int) -> Work:
    agent, positions = omega_env.make_agent(f"{name}:{simulations}", 0), _some_positions()
    return lambda: simulations * len([agent.act(position) for position in positions])


def _searching_leaf_by_leaf(simulations: int) -> Work:
    """`pretrained:N` with a call of the network for each leaf."""
    predictor, positions = PretrainedPredictor(), _some_positions()
    game, settings = positions[0].game, gumbel.Settings(simulations, 16, 1.0, 0.0)

    def one_by_one(rows: Rows) -> tuple[Floats, Floats]:
        logits, wins = zip(*(evaluate(predictor, game, row[None]) for row in rows), strict=True)
        return np.concatenate(logits), np.concatenate(wins)

    def work() -> int:
        for position in positions:
            streams = make_streams([0], FOR_AGENTS)
            gumbel.search(game, position.row[None], streams, one_by_one, settings)
        return simulations * len(positions)

    return work


def playing(rounds: int) -> Iterator[tuple[str, str]]:
    searches = (
        _searching("expert", 2000),
        _searching("pretrained", 200),
        _searching_leaf_by_leaf(200),
    )
    new, batched, single = median_rates(searches, rounds)
    yield "`expert:2000`: simulations a second, on one position", short(new)
    for name, old in (("", batched), (", with its leaves one by one", single)):
        yield f"`pretrained:200`{name}", f"{short(old)}; `expert` makes {new / old:.1f}× that"
        yield (
            f"a step of `expert:2000` over one of `pretrained:200`{name}",
            f"{10 * old / new:.2f}×",
        )
    vectors = [
        vector_loop("vector_entry_point", opponent=name) for name in ("expert", "pretrained")
    ]
    new, old = median_rates(vectors, rounds)
    yield "vector env steps a second against `pretrained`", short(old)
    yield "the same against `expert`", f"{short(new)}, which is {new / old:.1f}×"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learner", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="timings of which each is the median")
    parser.add_argument("--only", choices=("training", "playing"))
    args = parser.parse_args()
    parts = {"training": training(), "playing": playing(args.rounds)}
    print("| what | measured |\n| --- | --- |")
    for name in [args.only] if args.only else parts:
        for what, figure in parts[name]:
            print(f"| {what} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
