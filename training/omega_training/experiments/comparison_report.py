"""A comparison as a report, and its runs as CSV."""

import csv
import io
import json
import statistics
from collections.abc import Callable
from typing import NamedTuple

from omega_env._utils.text import counted, spreadsheet_text
from omega_env.reports import Axis, Report, ReportSection, Table, curve_chart, interval_chart
from omega_env.reports.report import describe_game, percent, short_number, signed, span, whole
from omega_training.experiments.comparison import AXES, Comparison, Setting
from omega_training.experiments.gathering import differences


class _Wording(NamedTuple):
    """How scores of one kind are written."""

    short: Callable[[float], str]
    exact: Callable[[float], str]
    lead: Callable[[float], str]
    points: str
    against: str


_SHARES = _Wording(
    percent, "{:.1%}".format, lambda lead: f"{100 * lead:+z.1f}", "percentage points", "against"
)
_RATINGS = _Wording(whole, whole, signed, "rating points", "on the ladder")
_NEARLY_NONE = 0.02  # of the games


def _wording(comparison: Comparison) -> _Wording:
    return _RATINGS if comparison.by_rating else _SHARES


def comparison_report(comparison: Comparison) -> Report:
    """What `omega compare` prints, and its page."""
    picked = ", picked on its own evaluations," if comparison.weights == "best" else ""
    method = (
        f"{describe_game(comparison.game)}. Each run's {comparison.weights} weights{picked} played "
        f"{counted(comparison.games, 'fresh game')} {_wording(comparison).against} "
        f"{comparison.opponent}. Intervals are over seeds."
    )
    sections = [_scores(comparison)]
    if comparison.differences:
        sections.append(_leads(comparison))
    if comparison.curve_opponent:
        sections.append(_curves(comparison))
    if changed := _changed_keys(comparison):
        sections.append(changed)
    sections.append(_runs(comparison))
    title = " v ".join(comparison.settings)
    return Report(title, method, _finding(comparison), sections, comparison.warnings)


def _finding(comparison: Comparison) -> str:
    """The conclusion, with the best setting's lead over the next, and what to do about a doubt."""
    if not comparison.differences:
        return comparison.conclusion
    pair, wording = comparison.differences[0], _wording(comparison)
    lead, low, high = map(wording.lead, pair.lead)
    seeds = min(len(setting.runs) for setting in comparison.settings.values())
    interval = f" (95% interval {low} to {high})" if seeds > 1 else ""
    over = f" over {pair.behind}" if len(comparison.settings) > 2 else ""
    text = f"{comparison.conclusion} Its lead{over} is {lead} {wording.points}{interval}."
    if pair.is_clear:
        return text
    best, second = (comparison.settings[name].score.value for name in (pair.ahead, pair.behind))
    if not comparison.by_rating and best <= _NEARLY_NONE:
        return f"{text} Both lose nearly every game, so try a weaker --opponent, or --rating."
    if not comparison.by_rating and second >= 1 - _NEARLY_NONE:
        return f"{text} Both win nearly every game, so try a stronger --opponent, or --rating."
    more = " ".join(map(str, range(max(2 * seeds, 3))))
    return f"{text} More seeds may tell: train each setting with --seeds {more}."


def comparison_csv(comparison: Comparison) -> str:
    """A row for each run, with its setting, seed, steps, seconds and score."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(("setting", "seed", "steps", "seconds", "finished", "weights", "score"))
    for name, setting in comparison.settings.items():
        for run, score in zip(setting.runs, setting.scores, strict=True):
            budget = (run.config.seed, run.steps, round(run.seconds, 1), int(run.is_finished))
            writer.writerow((spreadsheet_text(name), *budget, comparison.weights, score))
    return text.getvalue()


def _scores(comparison: Comparison) -> ReportSection:
    wording = _wording(comparison)

    def row(name: str, setting: Setting) -> list[str]:
        value, low, high = map(wording.exact, setting.score)
        interval = f"{low} to {high}" if len(setting.runs) > 1 else "-"
        steps = short_number(round(statistics.fmean(run.steps for run in setting.runs)))
        seconds = f"{statistics.fmean(run.seconds for run in setting.runs):,.0f}"
        return [name, str(len(setting.runs)), steps, seconds, value, interval]

    header = ("setting", "seeds", "steps", "seconds", "score", "95% interval")
    scores = {name: setting.score for name, setting in comparison.settings.items()}
    return ReportSection(
        "Scores (interquartile means)",
        "The mean of the middle half of the seeds' scores. A draw counts half. Steps and seconds "
        "are the mean for one run.",
        Table(header, [row(*named) for named in comparison.settings.items()], kind="named"),
        [interval_chart(scores, "Scores with 95% intervals", wording.short)],
    )


def _leads(comparison: Comparison) -> ReportSection:
    wording = _wording(comparison)
    rows = []
    for pair in comparison.differences:
        lead = wording.lead(pair.lead.value), span(*pair.lead[1:], wording.lead)
        chance = percent(pair.improvement.value), span(*pair.improvement[1:], percent)
        rows.append([f"{pair.ahead} over {pair.behind}", *lead, *chance])
    header = ("pair", "lead", "95% interval", "P(improvement)", "95% interval")
    return ReportSection(
        "Differences",
        f"The lead is in {wording.points}, and the intervals of all leads hold together. "
        "P(improvement) is the chance that one run of the first beats one run of the second.",
        Table(header, rows, kind="named"),
    )


def _curves(comparison: Comparison) -> ReportSection:
    wording = _wording(comparison)
    up = Axis(f"Score {wording.against} {comparison.curve_opponent}", wording.short, (0, 1))
    charts = []
    for axis in AXES:
        curves = {name: setting.curves[axis] for name, setting in comparison.settings.items()}
        charts.append(curve_chart(curves, Axis(f"{axis} of training", short_number, (0,)), up))
    note = "The interquartile mean of the evaluations made in training, with its 95% interval."
    return ReportSection("Learning curves", note, pictures=charts)


def _changed_keys(comparison: Comparison) -> ReportSection | None:
    changed = differences([setting.runs[0] for setting in comparison.settings.values()])
    rows = [
        ["" if at else key, name, _written(value)]
        for key, values in changed.items()
        for at, (name, value) in enumerate(zip(comparison.settings, values, strict=True))
    ]
    table = Table(("key", "setting", "value"), rows, text_columns=3, kind="named")
    note = "The config keys that bear on learning and are not alike."
    return ReportSection("What differs", note, table) if rows else None


def _written(value: object) -> str:
    """A config's value as a person would say it."""
    if isinstance(value, dict) and value and all(key.isdecimal() for key in value):  # a schedule
        points = [f"{_written(each)} at step {short_number(int(at))}" for at, each in value.items()]
        return ", ".join(points) if len(points) > 1 else _written(*value.values())
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_written(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_written, value))}]"
    return value if isinstance(value, str) else json.dumps(value)


def _runs(comparison: Comparison) -> ReportSection:
    written = _wording(comparison).exact
    rows = [
        ["" if at else name, str(run.config.seed), f"{run.steps:,}", written(score)]
        for name, setting in comparison.settings.items()
        for at, (run, score) in enumerate(zip(setting.runs, setting.scores, strict=True))
    ]
    table = Table(("setting", "seed", "steps", "score"), rows, kind="named")
    return ReportSection("Every run", "The scores behind the figures above.", table)
