"""How cost grows with games, cells, threads and time."""

import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

import omega_env
from benchmarks.ours import batch_loop
from benchmarks.timing import median_rates
from omega_env.batching.threads import map_slices

_MANY = 65_536
_LONG_RUN = """
import resource
from benchmarks.ours import batch_loop
work, steps = batch_loop("omega", 1024, 124, size=7), 0
for goal in (1e6, 1e8):
    while steps < goal:
        steps += work()
    with open("/proc/self/statm") as status:
        print(int(status.read().split()[1]) * resource.getpagesize() / 2**20)
"""


def growth(rounds: int) -> Iterator[tuple[str, str]]:
    counts = 1024, 8192, 65_536
    works = [batch_loop("omega", games, 124, size=7, threads=1) for games in counts]
    usual, *rates = median_rates(works, rounds)
    for games, rate in zip(counts[1:], rates, strict=True):
        what = f"a game's step among {games:,}, over one among 1,024, side 7, one thread"
        yield what, f"{usual / rate:.2f}×"
    boards = [omega_env.make_game("omega", size=size) for size in (7, 5, 10)]
    works = [batch_loop("omega", 1024, game.cells // 4 * 4, **game.options) for game in boards]
    usual, *rates = median_rates(works, rounds)
    for game, rate in zip(boards[1:], rates, strict=True):
        yield f"a step on {game.cells} cells, over one on 127", f"{usual / rate:.2f}×"


def threads(rounds: int) -> Iterator[tuple[str, str]]:
    batches: dict[str, tuple[str, int, dict[str, Any]]] = {
        "Oomw": ("oomw", 100, {}),
        "side 5": ("omega", 60, {"size": 5}),
        "side 7": ("omega", 124, {"size": 7}),
        "side 7 with features": ("omega", 3, {"size": 7, "features": True}),
    }
    for name, (game, steps, options) in batches.items():
        works = [batch_loop(game, _MANY, steps, threads=count, **options) for count in (1, 2)]
        one, two = median_rates(works, rounds)
        yield f"two threads over one, {_MANY:,} games, {name}", f"{two / one:.2f}×"

    block = np.ones(100 * 2**20 // 8, np.int64)

    def fill(count: int) -> int:
        map_slices(lambda part: block[part].fill(3), len(block), count, len(block) // 2)
        return block.nbytes

    one, two = median_rates([lambda: fill(1), lambda: fill(2)], rounds)
    yield "only filling 100 MiB, one thread and two", f"{one / 1e9:.0f} and {two / 1e9:.0f} GB/s"


def memory() -> Iterator[tuple[str, str]]:
    yield "a side-10 position", f"{omega_env.make_game('omega', size=10).start().nbytes:,} bytes"
    if sys.platform == "linux":
        early, late = map(float, subprocess.check_output([sys.executable, "-c", _LONG_RUN]).split())
        yield "memory after 1M and 100M steps", f"{early:.1f} MiB and {late:.1f} MiB"
