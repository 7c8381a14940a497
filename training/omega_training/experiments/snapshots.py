"""Whether a run is still improving, by rating its snapshots against each other."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.results import JSON_VERSION, Result, plain
from omega_env._utils.text import counted, signed
from omega_env.arena import ArenaResult, Estimate, play_arena
from omega_env.arena.entrants import enter
from omega_env.arena.reports import caution_lines, rating_span
from omega_env.arena.results import failure_of
from omega_env.arena.run_folders import weights_note
from omega_env.arena.running import Progress
from omega_env.reports import Plotted, Report, ReportSection, ReportTable, describe_game, report_of
from omega_env.reports.charts import Axis
from omega_training.experiments.gathering import last_opponent
from omega_training.runs.curves import training_chart
from omega_training.runs.run import read_run

MAX_SNAPSHOTS = 100

_RECENT = 0.25  # the part of a run in which to look for a gain


@dataclass(frozen=True, repr=False)
class SnapshotRatings(Plotted, Result):
    """What `rate_snapshots` found in the run at `path`, by the round robin `arena`.

    By steps, `ratings` are above the anchor, and `gains` are how far the latest weights are above
    that snapshot. The intervals of the gains stay narrow when the anchor is much weaker than both.
    """

    path: Path
    ratings: dict[int, Estimate]
    gains: dict[int, Estimate]
    arena: ArenaResult

    @property
    def conclusion(self) -> str:
        """One sentence on the gain over about the last quarter of the run."""
        *earlier, last = self.gains
        since = min(earlier, key=lambda steps: abs(steps - (1 - _RECENT) * last))
        gain = self.gains[since]
        verdict = "The data cannot tell whether the run is still improving"
        if gain.low > 0 or gain.high < 0:
            verdict = "The run is " + ("still improving" if gain.low > 0 else "getting worse")
        return f"{verdict}: {signed(gain.value)} points ({rating_span(gain)}) since step {since:,}."

    def to_dict(self) -> dict[str, Any]:
        """What `omega snapshots --json` prints."""
        snapshots = [
            plain({"steps": steps, "rating": rating, "gain": self.gains[steps]})
            for steps, rating in self.ratings.items()
        ]
        fields = {"run": str(self.path), "games": self.arena.games, "anchor": self.arena.anchor}
        fields |= {"warnings": caution_lines(self.arena), "conclusion": self.conclusion}
        return {"version": JSON_VERSION, **self.arena.settings, **fields, "snapshots": snapshots}


def rate_snapshots(
    run: str | os.PathLike[str],
    anchor: str | None = None,
    games: int = 100,
    seed: int = 0,
    *,
    most: int = 8,
    workers: int | None = 1,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> SnapshotRatings:
    """Play a round robin of a run's snapshots, its latest weights and an anchor.

    The run needs `snapshot_every`, and may still be training. At `most` so many weights play,
    evenly spread. The anchor is by default its last evaluation opponent. The rest is as for
    `play_arena`.
    """
    opened = read_run(run)
    kept = {opened.steps: opened.folder.latest} | opened.snapshots
    if len(kept) < 2:
        raise InputError(
            f"{opened.path} has no earlier weights to rate; train it with, "
            "for example, --set snapshot_every=100000"
        )
    count = min(len(kept), whole_number("most", most, 2, MAX_SNAPSHOTS))
    chosen = np.array(sorted(kept))[np.linspace(0, len(kept) - 1, count).round().astype(int)]
    names = {steps: f"step {steps:,}" for steps in chosen.tolist()}
    if anchor is None:
        anchor, zero = last_opponent(opened, allow_pickle)
    else:
        anchor, zero = os.fspath(anchor), enter(anchor, allow_pickle)
    agents = {anchor: zero} | {name: enter(kept[steps]) for steps, name in names.items()}
    arena = play_arena(
        opened.game, agents, games, seed, anchor=anchor, workers=workers, ray=ray, progress=progress
    )
    if arena.failed:
        raise failure_of(arena.failed[0], arena.forfeits)
    from_last = arena.ratings_from(names[opened.steps])
    ratings = {steps: arena.ratings[name] for steps, name in names.items()}
    gains = {steps: -from_last[name] for steps, name in names.items()}
    return SnapshotRatings(opened.path, ratings, gains, arena)


@report_of.register
def snapshots_report(rated: SnapshotRatings) -> Report:
    """What `omega snapshots` prints, and its page."""
    arena, anchor = rated.arena, rated.arena.anchor
    rows = [
        [f"{steps:,}", signed(rating.value), rating_span(rating)]
        + ([signed(gain.value), rating_span(gain)] if gain.low < gain.high else ["", ""])
        for (steps, rating), gain in zip(rated.ratings.items(), rated.gains.values(), strict=True)
    ]
    up = Axis(f"Rating above {anchor}", signed, (0,))
    chart = training_chart({str(rated.path): list(rated.ratings.items())}, "steps", up)
    section = ReportSection(
        "Ratings",
        "On Elo's scale: 400 points are odds of ten to one. The band is the 95% interval of the "
        f"distance from {anchor}. The gain is how far the latest weights are above a snapshot.",
        ReportTable(("steps", "rating", "95% interval", "gain since", "95% interval"), rows, 0),
        [chart.to_element()],
    )
    games = counted(arena.games, "game")
    method = f"{describe_game(arena.game)}. Round robin of {games}, with {anchor} at 0."
    method = f"{method} {weights_note(arena.weights)}".strip()
    figures = [
        {"steps": steps, **rating.columns("rating"), **rated.gains[steps].columns("gain")}
        for steps, rating in rated.ratings.items()
    ]
    title, warnings = f"Snapshots of {rated.path}", caution_lines(arena)
    return Report(title, method, rated.conclusion, [section], warnings, figures, [chart])
