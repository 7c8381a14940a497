"""The benchmarks' charts."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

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


def draw_learning(
    histories: Mapping[str, Sequence[Mapping[str, float]]], opponents: Sequence[str], path: Path
) -> None:
    figure = Figure(figsize=(8, 3.4), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(opponents), sharey=True)
    for axes, opponent in zip(panels, opponents, strict=True):
        for preset, history in histories.items():
            key = f"wins/{opponent}"
            points = [(row["seconds"], row[key]) for row in history if key in row]
            axes.plot(*zip(*points, strict=True), ".-", label=preset)
        axes.set(title=f"wins against {opponent}", xlabel="seconds of training")
        axes.set(xlim=(0, None), ylim=(0, 1.02))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].legend()
    figure.savefig(path)
