"""Timing whole training runs, without their first iterations, which compile and start workers."""

import tempfile
from typing import Any, NamedTuple

import omega_training
from omega_env.arena import play_match

NETWORKS = {"board": {"name": "board", "channels": 32, "blocks": 3}, "graph": {"name": "graph"}}

WARM_UP = 2  # iterations


class Timed(NamedTuple):
    """A run's iterations after the warm-up, and its strength at the end."""

    history: list[dict[str, float]]
    steps: float
    seconds: float
    start_seconds: float
    wins: int

    @property
    def rate(self) -> float:
        return self.steps / self.seconds

    def total(self, figure: str) -> float:
        return sum(row[figure] for row in self.history)


def timed(
    source: Any, overrides: dict[str, Any], workers: int | None, games: int = 0, **options: Any
) -> Timed:
    """Train, and then play `games` against `pretrained`."""
    quiet = {"evaluation": {"every": 10**12, "opponents": ["random"], "games": 2}}
    with tempfile.TemporaryDirectory() as folder:
        run = omega_training.train(
            source, folder, overrides=quiet | overrides, workers=workers, progress=False, **options
        )
        agent = run.agent("latest")
    wins = play_match(run.game, agent, "pretrained", games, 1000).wins if games else 0
    warm, last = run.history[WARM_UP - 1], run.history[-1]
    steps, seconds = (last[key] - warm[key] for key in ("steps", "seconds"))
    return Timed(run.history[WARM_UP:], steps, seconds, warm["seconds"], wins)


def print_table(*rows: list[str]) -> None:
    head, *body = rows
    print(*(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *body)), sep="\n")
    print(flush=True)
