"""The chart of speed beside the peers."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.timing import Result


def draw(results: Sequence[Result], path: Path) -> None:
    rivals = [result for result in results if result.target >= 1]  # the rest are limits
    figure = Figure(figsize=(8, 0.55 * len(rivals) + 0.8), dpi=110, layout="constrained")
    axes = figure.subplots()
    names = [f"{result.work}\nv {result.peer}" for result in rivals]
    bars = axes.barh(names, [result.ratio for result in rivals], color="#0072b2", height=0.6)
    axes.bar_label(bars, fmt="%.1f×", padding=4)
    axes.axvline(1, color="#555", linewidth=1, linestyle="--")
    axes.set_xlabel("times as fast as the peer (dashed line: equal)")
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)
