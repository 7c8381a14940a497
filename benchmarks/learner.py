"""Where a step of `fast` spends its time, and what a second core gains, on side 5."""

import argparse
import contextlib
import functools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import torch

import omega_training
from benchmarks.timing import Work, median_rates, short
from omega_env._utils.arrays import Array
from omega_env.batching.planes import observer_for
from omega_env.core.flow import masks_of
from omega_env.ladder import Rating, rate
from omega_training.algorithms.learner import random_games
from omega_training.algorithms.selfplay.ppo import Objective, Samples, backward
from omega_training.algorithms.selfplay.rollouts import GraphRunner
from omega_training.models.graph.compiled import driver_for
from omega_training.models.model import Model
from omega_training.runs.run import Run

_SHORT_RUN: dict[str, Any] = {
    "steps": 100_000,
    "evaluation": {"every": 10**9, "games": 2, "opponents": ["random"], "ladder": None},
    "selfplay.boards": [{"games": 512}],
}


def _train(workers: int | None = None, **overrides: Any) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        return omega_training.train(
            "fast", folder, overrides=overrides, workers=workers, progress=False
        )


def _steps_a_second(workers: int | None = None, **overrides: Any) -> float:
    """Of a short run, without its first iteration, in which workers start."""
    first, *_, last = _train(workers, **_SHORT_RUN, **overrides).history
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])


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


def scaling(rounds: int) -> Iterator[str]:
    yield "| `fast` | measured |\n| --- | --- |"
    rates = [
        (_steps_a_second(threads=1), _steps_a_second(threads=2), _steps_a_second(workers=2))
        for _ in range(rounds)
    ]
    one, threads, workers = map(statistics.median, zip(*rates, strict=True))
    yield f"| steps a second on one thread | {short(one)} |"
    yield f"| two threads over one | {threads / one:.2f}× |"
    yield f"| two workers over one thread | {workers / one:.2f}× |"
    with _busy_process():
        slowed = threads / _steps_a_second(threads=2)
    yield f"| time beside one busy process, over time alone | {slowed:.2f}× |"
    _train(steps=1)
    with _timed_ratings() as rating:
        started, _ = time.perf_counter(), _train()
        whole = time.perf_counter() - started
    yield f"| share of a whole run that goes on its rating | {sum(rating) / whole:.1%} |"


def _multiply_adds(model: Model, planes: Array) -> tuple[float, float]:
    """Those of the matrix products for the mean position, forwards and backwards, bar groups."""
    sizes = {name: array.size for name, array in model.arrays().items()}
    nodes = np.count_nonzero(planes[..., 0]) / len(planes)
    for_all_nodes = nodes * (sizes["stem"] + sizes["hops"])
    forward = for_all_nodes + sum(sizes[name] for name in ("pools", "hidden", "out", "gains"))
    return forward, 2 * forward - nodes * sizes["stem"]  # the planes need no gradient


def _peak() -> Work:
    torch.set_num_threads(1)
    square = torch.ones(1024, 1024)
    return lambda: len(square @ square) ** 3


def _counted(call: Callable[[], object]) -> Work:
    return lambda: len([call()])


def kernels(rounds: int) -> Iterator[str]:
    """Each is timed with what it cannot run without, which is then subtracted."""
    run = _train(**_SHORT_RUN)
    model, game, runner = run.model, run.game, GraphRunner(run.model, threads=1)
    rows = np.concatenate(random_games(game)[:-1])
    count, squares = len(rows), game.grid.squares
    planes = observer_for(game, model.planes).observations(rows).reshape(count, squares, -1)
    masks, zeros = masks_of(game.rules, rows, game.actions), np.zeros(count, np.float32)
    returns = np.full((count, game.players), 0.5, np.float32)
    samples = Samples(planes, masks, masks.argmax(1), zeros, zeros + 1, returns, returns)
    predict, driver = runner.predictor(), driver_for(game, model.arrays(), threads=1)
    calls: tuple[Callable[[], object], ...] = (
        functools.partial(driver.forwards, planes),
        functools.partial(predict, rows, planes),
        functools.partial(backward, runner, samples, Objective(0.2, 0.2, 2.0, 0.25)),
    )
    works = _peak(), *map(_counted, calls)
    timings = [(*median_rates(works, 1), _steps_a_second(threads=1)) for _ in range(rounds)]
    # The parts must add up, so each takes its quickest round, in which nothing else held it up.
    peak, *rates, steps = map(max, zip(*timings, strict=True))
    forward, predicting, learning = (1 / (rate * count) for rate in rates)
    step = 1 / steps
    in_forward, in_backward = _multiply_adds(model, planes)
    plays = 1 + 1 / run.config.settings.rollout  # a rollout also values its last
    parts = {
        "features": (plays * (predicting - forward), 0),
        "the network forwards, to play and again to learn": (
            (plays + 1) * forward,
            (plays + 1) * in_forward,
        ),
        "the loss, and the network backwards": (learning - forward, in_backward),
        "the optimiser, the games and Python": (step - plays * predicting - learning, 0),
    }
    yield f"| part | µs | share of a step | share of BLAS's {peak / 1e9:.0f}G multiply-adds |"
    yield "| --- | --- | --- | --- |"
    for name, (seconds, products) in parts.items():
        of_peak = f"{products / seconds / peak:.0%}" if products else ""
        yield f"| {name} | {seconds * 1e6:.1f} | {seconds / step:.0%} | {of_peak} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.learner", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="timings of each figure")
    parser.add_argument("--only", choices=("kernels", "scaling"))
    args = parser.parse_args()
    parts = {"scaling": scaling, "kernels": kernels}
    for name in [args.only] if args.only else parts:
        print(*parts[name](args.rounds), sep="\n", end="\n\n", flush=True)


if __name__ == "__main__":
    main()
