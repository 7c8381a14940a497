"""Learning curves: of one run's evaluations, and of their mean over seeds."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from omega_env._utils.errors import InputError
from omega_env._utils.text import percent, short_number, whole
from omega_env.ladder import Ladder
from omega_env.reports.charts import Axis, Curve, CurveChart
from omega_env.stats.intervals import Estimate
from omega_env.stats.seeds import interquartile_mean
from omega_training.runs.evaluation import ladder_of, opponents_in
from omega_training.runs.run import DRAWS, RATING, RATING_KEYS, WINS, Metrics, Run

AXES = ("steps", "seconds")

_MOST_POINTS = 60


class Measure(NamedTuple):
    """What an evaluation gives: the score against the opponent `name`, or a rating on a ladder."""

    name: str
    is_rating: bool

    def points(self, run: Run, axis: str = "steps") -> list[tuple[float, float]]:
        if self.is_rating:
            return [(row[axis], row[RATING]) for row in run.history if RATING in row]
        wins, draws = WINS + self.name, DRAWS + self.name
        met = (row for row in run.history if wins in row)
        return [(row[axis], min(row[wins] + row[draws] / 2, 1)) for row in met]

    def chart(self, curves: Mapping[str, Curve], axis: str) -> CurveChart:
        if self.is_rating:
            return training_chart(curves, axis, Axis(f"Rating on {self.name}", whole))
        return training_chart(curves, axis, Axis(f"Score against {self.name}", percent, (0, 1)))


def training_chart(curves: Mapping[str, Curve], axis: str, up: Axis) -> CurveChart:
    return CurveChart(curves, Axis(f"{axis} of training", short_number, (0,)), up)


def shared_measure(runs: Sequence[Run], opponent: str | None = None) -> Measure | None:
    """One that every run was evaluated by. It prefers `opponent`, and without one their ladder."""
    names = [opponent, *reversed(runs[0].config.evaluation.opponents)]
    measures = [Measure(name, False) for name in names if name]
    first, *others = map(_ladder, runs)
    if first and all(other and other.digest == first.digest for other in others):
        measures.insert(len(measures) if opponent else 0, Measure(first.label, True))
    return next((one for one in measures if all(one.points(run) for run in runs)), None)


def _ladder(run: Run) -> Ladder | None:
    with contextlib.suppress(InputError):  # an old run's ladder may be gone
        return ladder_of(run)
    return None


def mean_curve(runs: Sequence[Run], measure: Measure, axis: str) -> list[tuple[float, Estimate]]:
    """Seeds are evaluated at different points, so each is read off its own straight segments."""
    lines = [np.array(measure.points(run, axis)).T for run in runs]
    last = min(xs[-1] for xs, _ in lines)
    first = min(max(xs[0] for xs, _ in lines), last)
    points = np.unique([first, *lines[0][0].clip(first, last), last])
    if len(points) > _MOST_POINTS:
        points = np.linspace(first, last, _MOST_POINTS)
    by_point = np.array([np.interp(points, *line) for line in lines]).T
    if len(runs) == 1:  # there is no spread to draw a band from
        estimates = [Estimate(y, y, y) for [y] in by_point.tolist()]
    else:
        games = min(run.config.evaluation.games for run in runs)
        estimates = [interquartile_mean(ys, games, ratings=measure.is_rating) for ys in by_point]
    return list(zip(points.tolist(), estimates, strict=True))


def run_charts(run: Run, history: Sequence[Metrics], axis: str, label: str) -> list[CurveChart]:
    """Of the rating with its interval, and of the shares won and drawn, where it has those."""
    charts, shares = [], {}
    if rated := [row for row in history if RATING in row]:
        curve = [(row[axis], rating_in(row)) for row in rated]
        ladder = _ladder(run)
        measure = Measure(ladder.label if ladder else "its ladder", True)
        charts.append(measure.chart({label: curve}, axis))
    for name in dict.fromkeys(name for row in history for name in opponents_in(row)):
        for kind, key in ("wins", WINS + name), ("draws", DRAWS + name):
            points = [(row[axis], Estimate(*[row[key]] * 3)) for row in history if key in row]
            if kind == "wins" or any(share.value for _, share in points):
                shares[f"{kind} v {name}"] = points
    if shares:
        charts.append(training_chart(shares, axis, Axis("Share of games", percent, (0, 1))))
    return charts


def rating_in(row: Metrics) -> Estimate:
    """The history leaves out an end of the interval that is infinite."""
    rating, low, high = RATING_KEYS
    return Estimate(row[rating], row.get(low, -np.inf), row.get(high, np.inf))
