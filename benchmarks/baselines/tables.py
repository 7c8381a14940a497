"""The stored baselines as the manual's tables, and as its chart."""

import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from omega_env._utils.text import short_number
from omega_env.ladder.rungs import FIRST_LADDERS

Entry = dict[str, Any]


def _grouped(entries: Sequence[Entry], key: str) -> dict[str, list[Entry]]:
    return {entry[key]: [one for one in entries if one[key] == entry[key]] for entry in entries}


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _with_interval(entry: Entry) -> str:
    return f"{entry['rating']} ±{round((entry['high'] - entry['low']) / 2)}"


def _best_first(learners: Sequence[Entry]) -> list[tuple[str, list[Entry]]]:
    def mean_rating(named: tuple[str, list[Entry]]) -> float:
        return statistics.fmean(seed["curve"][-1]["rating"] for seed in named[1])

    return sorted(_grouped(learners, "name").items(), key=mean_rating, reverse=True)


def learners_table(learners: Sequence[Entry]) -> str:
    def row(name: str, seeds: list[Entry]) -> list[str]:
        ends = [seed["curve"][-1] for seed in seeds]
        rating, steps = (statistics.fmean(end[key] for end in ends) for key in ("rating", "steps"))
        each = ", ".join(str(end["rating"]) for end in ends)
        return [name, f"{rating:.0f}", each, short_number(round(steps, -3))]

    rows = (row(*named) for named in _best_first(learners))
    return _markdown(("learner", "mean rating", "by seed", "steps"), rows)


def agents_table(agents: Sequence[Entry]) -> str:
    def row(agent: str, entries: list[Entry]) -> list[str]:
        cells = {entry["ladder"]: _with_interval(entry) for entry in entries}
        return [f"`{agent}`", *(cells.get(name, "") for name in FIRST_LADDERS)]

    rows = (row(*named) for named in _grouped(agents, "name").items())
    return _markdown(("agent", *FIRST_LADDERS), rows)


def fast_table(runs: Sequence[Entry]) -> str:
    rows = (
        [
            run["ladder"],
            _with_interval(run),
            "–".join(map(str, run["against_heuristic"])),
            short_number(run["steps"]),
            f"{run['seconds']:.0f}",
        ]
        for run in runs
    )
    header = ("ladder", "rating", "win–draw–loss against `heuristic`", "steps", "seconds")
    return _markdown(header, rows)


TABLES = {"learners": learners_table, "fast": fast_table, "agents": agents_table}


def draw(learners: Sequence[Entry], agents: Sequence[Entry], path: Path) -> None:
    """A line for each seed, over the levels of some built-in agents."""
    figure = Figure(figsize=(8, 4.4), dpi=110, layout="constrained")
    axes = figure.subplots()
    shades = colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)])  # the dark ones first
    for colour, (name, seeds) in zip(shades, _best_first(learners), strict=False):
        for seed in seeds:
            points = [(point["seconds"], point["rating"]) for point in seed["curve"]]
            label = name if seed is seeds[0] else None
            axes.plot(*zip(*points, strict=True), ".-", color=colour, label=label, lw=1.2)
    marked = ("random", "greedy", "heuristic", "mcts:1000", "expert-v2")
    for agent in agents:
        if agent["ladder"] == "omega-5-v1" and agent["name"] in marked:
            axes.axhline(agent["rating"], color="#999", linewidth=0.8, linestyle=":")
            place = axes.get_yaxis_transform()
            axes.text(1.01, agent["rating"], agent["name"], transform=place, va="center")
    axes.set(xscale="log", xlabel="seconds of training on one core", ylabel="rating on omega-5-v1")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=6, frameon=False, fontsize=9)
    figure.savefig(path)
