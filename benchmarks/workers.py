"""How training speeds up with workers: measured with one and two, and estimated for many.

It needs two idle cores. Every process has one thread, and speeds leave out the first iterations,
in which workers start. docs/scaling.md explains the estimates.
"""

import argparse
import statistics
from typing import NamedTuple

from benchmarks.training import NETWORKS, Timed, print_table, timed
from omega_training.config import make_config

_MANY = (16, 64, 256)
_BYTES_A_SECOND = 1.25e9  # assumed for each machine's link: 10 Gbit/s
_GAMES = 400


class Update(NamedTuple):
    """Seconds in one update of the self-play learner, with its share of the rollouts."""

    fixed: float
    per_step: float
    latency: float
    bytes: float

    def rate(self, batch: int, workers: int) -> float:
        """Steps a second. A ring all-reduce takes 2 (N - 1) turns, each of 1 / N of the bytes."""
        exchange = 2 * (workers - 1) * (self.latency + self.bytes / workers / _BYTES_A_SECOND)
        return batch / (self.fixed + self.per_step * batch / workers + exchange)


def self_play(preset: str, seeds: int, steps: int | None) -> None:
    config = make_config(preset, {"steps": steps} if steps else {})
    settings = config.settings
    common = {"steps": config.steps, "device": "cpu", "threads": 1}
    runs: dict[int, list[Timed]] = {1: [], 2: []}
    for seed in range(seeds):
        for workers, found in runs.items():
            found.append(timed(preset, common | {"seed": seed}, workers, _GAMES))
    rates = {workers: statistics.median(run.rate for run in runs[workers]) for workers in runs}
    print(f"The preset {preset} for {config.steps:,} steps, on {seeds} seeds:\n")
    print_table(
        ["workers", "steps a second", "speed", "start", f"wins of {_GAMES} v pretrained"],
        *(
            [
                str(workers),
                f"{rates[workers]:,.0f}",
                f"{rates[workers] / rates[1]:.2f}×",
                f"{statistics.median(run.start_seconds for run in found):.1f} s",
                ", ".join(str(run.wins) for run in found),
            ]
            for workers, found in runs.items()
        ),
    )

    batch = settings.batch_size
    quarter = {
        "steps": config.steps // 8,
        "selfplay.batch_size": batch // 4,
        "selfplay.boards": [b.model_dump() | {"games": b.games // 4} for b in settings.boards],
    }
    served = batch / settings.epochs  # new steps for each update
    whole, part = served / rates[1], served / 4 / timed(preset, common | quarter, 1).rate
    per_step = (whole - part) / (served * 3 / 4)
    exchange = statistics.median(r.total("exchange_seconds") * served / r.steps for r in runs[2])
    size = runs[2][0].history[0]["update_bytes"]
    update = Update(whole - per_step * served, per_step, exchange / 2, size)
    print(
        f"An update of {batch} steps takes one worker {whole * 1e3:.2f} ms: "
        f"{update.fixed * 1e3:.2f} ms fixed, and {per_step * 1e6:.1f} µs a step. "
        f"Two workers exchange {size / 1e3:.1f} kB in {exchange * 1e3:.2f} ms. "
        "Estimated speed, against one worker:\n"
    )
    print_table(
        ["workers", *map(str, (2, *_MANY))],
        ["the same batch", *(f"{update.rate(served, n) / rates[1]:.1f}×" for n in (2, *_MANY))],
        [
            "games and batch times the workers",
            *(f"{update.rate(served * n, n) / rates[1]:.1f}×" for n in (2, *_MANY)),
        ],
    )


def alphazero(steps: int) -> None:
    measured = [["network", "a worker", "the learner", "bytes", "steps a second", "two workers"]]
    estimated = [["network", "simulations", *(f"{workers} workers" for workers in _MANY)]]
    simulations = make_config("alphazero", {}).settings.simulations
    for name, network in NETWORKS.items():
        overrides = {
            "steps": steps,
            "device": "cpu",
            "threads": 1,
            "network": network,
            "alphazero.boards": [{"games": 64}],
            "alphazero.games_at_once": 32,
            "alphazero.warm_start.steps": 0,
        }
        one, two = (timed("alphazero", overrides, workers) for workers in (1, 2))
        play, learn, size = (
            one.total(figure) / one.total("games")
            for figure in ("self_play_seconds", "learning_seconds", "example_bytes")
        )
        costs = f"{play * 1e3:.1f} ms", f"{learn * 1e3:.1f} ms", f"{size:,.0f}"
        measured.append([name, *costs, f"{one.rate:,.0f}", f"{two.rate / one.rate:.2f}×"])
        for many in (simulations, 200):
            search = play * many / simulations
            slowest = (max(search / workers, learn, size / _BYTES_A_SECOND) for workers in _MANY)
            estimated.append([name, str(many), *(f"{(search + learn) / s:.1f}×" for s in slowest)])
    print(f"AlphaZero on side 5 with {simulations} simulations, for each game:\n")
    print_table(*measured)
    print("Estimated speed with a one-thread learner, against one process:\n")
    print_table(*estimated)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.workers", description=__doc__)
    parser.add_argument("--only", choices=["selfplay", "alphazero"])
    parser.add_argument("--preset", default="fast", help="for the self-play learner")
    parser.add_argument("--seeds", type=int, default=3, help="runs of it with each count")
    parser.add_argument("--steps", type=int, help="of each such run (default: all of them)")
    arguments = parser.parse_args()
    if arguments.only != "alphazero":
        self_play(arguments.preset, arguments.seeds, arguments.steps)
    if arguments.only != "selfplay":
        alphazero(28_000)
