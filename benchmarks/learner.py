"""The `fast` preset beside `quickstart`, and `expert` beside `pretrained`, in one run.

Evaluation is off the clock, and the first use of each compiles before anything is timed.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

import omega_env
import omega_training
from benchmarks import chart
from benchmarks.ours import vector_loop
from benchmarks.timing import Work, median_rates, short
from omega_env.agents.network import evaluate
from omega_env.arrays import Floats, Rows
from omega_env.core.rng import FOR_AGENTS, make_streams
from omega_env.search import gumbel
from omega_training.config import load_config
from omega_training.models.hardware import choose_precision
from omega_training.preset_files import presets
from omega_training.pretrained import PretrainedPredictor

_OPPONENTS = ["heuristic", "pretrained"]
_POINTS = 5  # on each curve
_SHORT_RUN = 1 / 16  # of a preset, for the runs beside a busy process
_UNMEASURED = {"every": 10**9, "games": 2, "opponents": ["random"]}

History = list[dict[str, float]]


def _train(preset: str, share: float = 1, keep: Path | None = None, **overrides: Any) -> History:
    steps = max(1, int(share * load_config(presets()[preset]).steps))
    every = {"every": max(1, steps // _POINTS), "games": 200, "opponents": _OPPONENTS}
    settings = {"steps": steps, "evaluation": every, **overrides}
    with tempfile.TemporaryDirectory() as folder:
        out = keep or Path(folder, preset)
        return omega_training.train(preset, out, overrides=settings, progress=False).history


def _seconds_of_a_short_run(preset: str) -> float:
    return _train(preset, _SHORT_RUN, evaluation=_UNMEASURED)[-1]["seconds"]


@contextlib.contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def training(chart_file: Path, keep: Path | None) -> Iterator[tuple[str, str]]:
    runs: dict[str, tuple[str, dict[str, Any]]] = {"quickstart": ("quickstart", {})}
    if choose_precision("auto", torch.device("cpu")) != torch.float32:
        runs["quickstart in float32"] = "quickstart", {"precision": "float32"}
    histories = {}
    for name, (preset, overrides) in (runs | {"fast": ("fast", {})}).items():
        _train(preset, 0, evaluation=_UNMEASURED, **overrides)
        histories[name] = _train(preset, keep=keep and keep / name, **overrides)
        last = histories[name][-1]
        rate = short(last["steps"] / last["seconds"])
        yield f"{name}: training time", f"{last['seconds']:.0f} s, at {rate} steps a second"
    for name in runs:
        old, new = histories[name][-1], histories["fast"][-1]
        time = new["seconds"] / old["seconds"]
        yield f"fast over {name}: training time", f"{time:.2f}×"
        yield f"fast over {name}: steps a second", f"{new['steps'] / old['steps'] / time:.1f}×"
    chart.draw_learning(histories, _OPPONENTS, chart_file)
    alone = _seconds_of_a_short_run("fast")
    with _busy_process():
        slowed = _seconds_of_a_short_run("fast") / alone
    yield "fast: time beside one busy process, over time alone", f"{slowed:.2f}×"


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
    parser.add_argument("--chart", type=Path, default=Path("build/learning.png"))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the runs")
    parser.add_argument("--only", choices=("training", "playing"))
    args = parser.parse_args()
    args.chart.parent.mkdir(parents=True, exist_ok=True)
    parts = {"training": training(args.chart, args.keep), "playing": playing(args.rounds)}
    print("| what | measured |\n| --- | --- |")
    for name in [args.only] if args.only else parts:
        for what, figure in parts[name]:
            print(f"| {what} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
