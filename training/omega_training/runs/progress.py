"""The progress bar, and a line for each evaluation."""

import contextlib
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from omega_training.runs.logs import DRAWS, WINS, Row


def _win_rates(row: Row) -> str:
    rates = []
    for opponent in (key.removeprefix(WINS) for key in row if key.startswith(WINS)):
        draws = f" (draws {row[DRAWS + opponent]:.0%})" if row[DRAWS + opponent] else ""
        rates.append(f"{opponent} {row[WINS + opponent]:.0%}{draws}")
    return ", ".join(rates)


@contextlib.contextmanager
def progress_bar(steps: int, total: int) -> Iterator[Callable[[Row], None]]:
    """Yields the function to call with each new row of the history."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (
        BarColumn(bar_width=24),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=total, completed=steps)

        def show(row: Row) -> None:
            bar.update(task, completed=row["steps"])
            if rates := _win_rates(row):
                bar.update(task, description=rates)
                console.print(f"{row['steps']:>11,} steps {row['seconds']:6.0f} s  wins v {rates}")

        yield show
