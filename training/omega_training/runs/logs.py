"""A run's history as a CSV table, TensorBoard events and a learning curve."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from torch.utils.tensorboard import SummaryWriter

from omega_env.files import write_atomically

Row = dict[str, float]

WINS, DRAWS = "wins/", "draws/"  # and then an opponent's name


def write_table(path: Path, history: Sequence[Row]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: 0 for row in history for key in row}))
    writer.writeheader()
    writer.writerows(history)
    write_atomically(path, text.getvalue().encode())


def draw_curve(path: Path, history: Sequence[Row], title: str) -> None:
    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    for key in {key: 0 for row in history for key in row if key.startswith(WINS)}:
        opponent = key.removeprefix(WINS)
        rows = [row for row in history if key in row]
        steps = [row["steps"] for row in rows]
        name = opponent.replace("$", r"\$")  # a pair of them would start a formula
        [line] = axes.plot(steps, [row[key] for row in rows], ".-", label=f"wins v {name}")
        if any(draws := [row[DRAWS + opponent] for row in rows]):
            axes.plot(steps, draws, ":", color=line.get_color(), label=f"draws v {name}")
    axes.set(
        title=title, xlabel="steps", ylabel="share of games", ylim=(-0.02, 1.02), xlim=(0, None)
    )
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    if axes.lines:
        axes.legend()
    picture = io.BytesIO()
    figure.savefig(picture, format="png")
    write_atomically(path, picture.getvalue())


class Events:
    def __init__(self, folder: Path, steps_kept: int) -> None:
        # A killed run may have logged past its last checkpoint.
        self._writer = SummaryWriter(folder, purge_step=steps_kept + 1, flush_secs=10)

    def add(self, row: Row) -> None:
        for key, value in row.items():
            if key != "steps":
                self._writer.add_scalar(key if "/" in key else f"train/{key}", value, row["steps"])

    def close(self) -> None:
        self._writer.close()
