"""Whether a run is still improving, by rating its snapshots against each other."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.text import counted
from omega_env.agents.names import refuse_imports
from omega_env.arena import ArenaResult, Estimate, play_arena
from omega_env.arena.reports import caution_lines, rating_span
from omega_env.arena.results import failure_of
from omega_env.arena.running import Progress
from omega_env.reports import Axis, Report, ReportSection, Table, curve_chart
from omega_env.reports.report import describe_game, short_number, signed
from omega_training.runs.run import open_run

SNAPSHOTS_VERSION = 1
MAX_SNAPSHOTS = 100

_RECENT = 0.25  # the part of a run in which to look for a gain


@dataclass(frozen=True)
class SnapshotRatings:
    """What `rate_snapshots` found. Ratings are on Elo's scale.

    Attributes:
        path: The run's folder.
        ratings: By steps, each snapshot's rating above the anchor. The last are the latest weights.
        gains: By steps, how far the latest weights are above that snapshot. These intervals stay
            narrow when the anchor is much weaker than both.
        arena: The round robin, in which a snapshot's name is like `step 50,000`.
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
        return {
            "version": SNAPSHOTS_VERSION,
            "run": str(self.path),
            **self.arena.settings,
            "games": self.arena.games,
            "anchor": self.arena.anchor,
            "snapshots": [
                {"steps": steps, "rating": rating.to_dict(), "gain": self.gains[steps].to_dict()}
                for steps, rating in self.ratings.items()
            ],
            "warnings": caution_lines(self.arena),
            "conclusion": self.conclusion,
        }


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

    Args:
        run: A run that was trained with `snapshot_every`, or its folder. It may still be training.
        anchor: The name of the agent rated 0. By default, the run's last evaluation opponent.
        games: For each pair, or each table of more players.
        seed: Fixes the games.
        most: How many weights to rate, evenly spread over those that were kept.
        workers: As for `open_pool`. It changes nothing in the result.
        ray: Likewise.
        allow_pickle: Whether the anchor may be a `.zip` file, which can run any code.
        progress: Called with the number of games played, and the number in all.
    """
    opened = open_run(run)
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
        anchor = opened.config.evaluation.opponents[-1]
        refuse_imports(anchor, opened.folder.config)
    arena = play_arena(
        opened.game,
        {str(anchor): anchor, **{name: kept[steps] for steps, name in names.items()}},
        games,
        seed,
        anchor=str(anchor),
        workers=workers,
        ray=ray,
        allow_pickle=allow_pickle,
        progress=progress,
    )
    if arena.failed:
        raise failure_of(arena.failed[0], arena.forfeits)
    from_last = arena.ratings_from(names[opened.steps])
    ratings = {steps: arena.ratings[name] for steps, name in names.items()}
    gains = {steps: _negated(from_last[name]) for steps, name in names.items()}
    return SnapshotRatings(opened.path, ratings, gains, arena)


def _negated(estimate: Estimate) -> Estimate:
    return Estimate(0 - estimate.value, 0 - estimate.high, 0 - estimate.low)


def snapshots_report(rated: SnapshotRatings) -> Report:
    """What `omega snapshots` prints, and its page."""
    arena, anchor = rated.arena, rated.arena.anchor
    rows = [
        [f"{steps:,}", signed(rating.value), rating_span(rating)]
        + ([signed(gain.value), rating_span(gain)] if gain.low < gain.high else ["", ""])
        for (steps, rating), gain in zip(rated.ratings.items(), rated.gains.values(), strict=True)
    ]
    chart = curve_chart(
        {str(rated.path): list(rated.ratings.items())},
        Axis("steps of training", short_number, (0,)),
        Axis(f"Rating above {anchor}", signed, (0,)),
    )
    section = ReportSection(
        "Ratings",
        "On Elo's scale: 400 points are odds of ten to one. The band is the 95% interval of the "
        f"distance from {anchor}. The gain is how far the latest weights are above a snapshot.",
        Table(("steps", "rating", "95% interval", "gain since", "95% interval"), rows, 0),
        [chart],
    )
    method = (
        f"{describe_game(arena.game)}. Round robin of {counted(arena.games, 'game')}, "
        f"with {anchor} at 0."
    )
    title = f"Snapshots of {rated.path}"
    return Report(title, method, rated.conclusion, [section], caution_lines(arena))
