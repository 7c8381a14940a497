"""Whether one setting trains better agents than another."""

import json
import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from omega_env._utils.errors import InputError, one_of, whole_number
from omega_env._utils.results import JSON_VERSION, Result, plain
from omega_env._utils.text import (
    counted,
    csv_text,
    listed,
    percent,
    short_number,
    signed,
    span,
    whole,
)
from omega_env.arena import Estimate, play_match
from omega_env.arena.entrants import Entrant, enter
from omega_env.arena.playing import MAX_GAMES
from omega_env.arena.reports import forfeit_lines
from omega_env.arena.run_folders import weights_note, weights_of
from omega_env.arena.running import Progress
from omega_env.core.game import Game
from omega_env.ladder import Ladder, ladder_for, rate
from omega_env.ladder.rungs import LadderLike, open_ladder
from omega_env.records.game_record import stored_game
from omega_env.reports import Plotted, Report, ReportSection, ReportTable, describe_game, report_of
from omega_env.reports.charts import CurveChart, interval_chart
from omega_env.stats.seeds import Difference, compare_scores, interquartile_mean
from omega_env.workers.pool import LazyPool
from omega_training.experiments.gathering import Settings, differences, gather, last_opponent
from omega_training.runs.curves import AXES, Measure, mean_curve, shared_measure
from omega_training.runs.evaluation import ladder_of
from omega_training.runs.run import Run

_NEARLY_NONE = 0.02  # of the games


@dataclass(frozen=True)
class Setting(Result):
    """The `runs` of one setting, one for each seed, with their `scores` and interquartile mean.

    A score is the share of the fresh games, a draw counting half, or a rating. `curves` has that
    mean of the evaluations in training, by `steps` and by `seconds`, where every seed has them.
    """

    runs: tuple[Run, ...] = field(repr=False)
    scores: tuple[float, ...]
    score: Estimate
    curves: dict[str, list[tuple[float, Estimate]]] = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        runs = [
            {"path": str(run.path), "seed": run.config.seed, "steps": run.steps}
            | {"seconds": round(run.seconds, 1), "finished": run.is_finished, "score": score}
            for run, score in zip(self.runs, self.scores, strict=True)
        ]
        curves = {
            axis: [{axis: round(x, 1), **y.to_dict()} for x, y in curve]
            for axis, curve in self.curves.items()
        }
        return {"interquartile_mean": plain(self.score), "runs": plain(runs), "curves": curves}


@dataclass(frozen=True, repr=False)
class Comparison(Plotted, Result):
    """What `compare` found: the `settings` by name and their `differences`, the best first.

    `opponent` is the agent that each run played, or if `by_rating` the ladder's name.
    `curve_opponent` is the one in the curves, or if `curves_by_rating` their ladder. It is None if
    the runs' evaluations share none. `opponent_weights` is "best" or "last" if that is a run.
    `ladder` is as a rating quotes it: with a digest, unless it is shipped.
    """

    game: Game
    opponent: str
    games: int
    seed: int
    weights: str
    settings: dict[str, Setting]
    differences: list[Difference]
    curve_opponent: str | None
    warnings: list[str]
    by_rating: bool = False
    curves_by_rating: bool = False
    opponent_weights: str | None = None
    ladder: str | None = None

    _json_keys = (
        *("opponent", "by_rating", "games", "seed", "weights", "curve_opponent"),
        *("curves_by_rating", "opponent_weights", "ladder"),
        *("differences", "warnings", "conclusion"),
    )

    @property
    def conclusion(self) -> str:
        """One sentence, which may be that the data cannot tell."""
        (best, setting), *others = self.settings.items()
        if not others and self.by_rating:
            return f"{best} is rated {setting.score.value:z.0f} on {self.ladder}."
        if not others:
            return f"{best} scores {setting.score.value:.1%} against {self.opponent}."
        pairs = self.differences[: len(others)]
        beaten = listed([pair.behind for pair in pairs if pair.is_clear], "and")
        level = listed([pair.behind for pair in pairs if not pair.is_clear], "or")
        if not beaten:
            is_thin = min(len(one.runs) for one in self.settings.values()) == 1
            why = ", since one seed shows no spread" if is_thin else ""
            return f"The data cannot tell whether {best} is better than {level}{why}."
        doubt = f", but the data cannot tell it from {level}" if level else ""
        where = f"On {self.ladder}" if self.by_rating else f"Against {self.opponent}"
        return f"{where}, {best} is better than {beaten}{doubt}."

    def to_dict(self) -> dict[str, Any]:
        """What `omega compare --json` prints."""
        settings = [{"name": name, **one.to_dict()} for name, one in self.settings.items()]
        fields = stored_game(self.game) | super().to_dict()
        return {"version": JSON_VERSION, **fields, "settings": settings}


def compare(
    settings: Settings,
    opponent: str | None = None,
    games: int = 400,
    seed: int = 0,
    *,
    rating: bool = False,
    ladder: LadderLike | None = None,
    weights: Literal["last", "best"] = "last",
    partial: bool = False,
    workers: int | None = 1,
    ray: str | None = None,
    allow_pickle: bool = False,
    progress: Progress | None = None,
) -> Comparison:
    """Score every run on `games` fresh games, and compare the settings with seeds as the unit.

    Args:
        settings: A list of folders, each a run or a folder of seeds; or a dict from names to
            such a folder or a list of them. All runs must be of one game.
        opponent: An agent's name. By default, the last of the runs' evaluation opponents.
        rating: Score by the rating on the runs' ladder, in place of an opponent.
        ladder: Another ladder to rate on, as for `rate`. It implies `rating`.
        partial: Go on, with a warning, though seeds are missing or unfinished.
        progress: Counts the runs scored. The rest is as for `play_arena`.
    """
    one_of("weights", weights, ("last", "best"))
    games, seed = whole_number("games", games, 1, MAX_GAMES), whole_number("seed", seed, 0)
    warnings: list[str] = []
    gathered = gather(settings, partial, warnings)
    runs = [run for each in gathered.values() for run in each]
    rating = rating or ladder is not None
    if rating and opponent is not None:
        raise InputError("score by a rating or against an opponent, not both")
    game = runs[0].game
    rival: Entrant | Ladder
    if rating:
        rival = open_ladder(ladder or ladder_of(runs[0]) or ladder_for(game), game)
        opponent = rival.name
    else:
        opponent, rival = _opponent(runs, opponent, allow_pickle)
    measure = shared_measure(runs, None if rating else opponent)

    # Each seed has games of its own, so that the luck of the openings is part of the spread.
    files = (run.folder.latest if weights == "last" else run for run in runs)
    tasks = zip(map(enter, files), (seed + run.config.seed for run in runs), strict=True)
    score_of: dict[Run, float] = {}
    with LazyPool(workers, ray) as pool:
        played = pool.map_in_order(lambda task: _play(game, rival, games, *task), tasks)
        for run, (value, cautions) in zip(runs, played, strict=True):
            score_of[run] = value
            warnings += cautions
            if progress:
                progress(len(score_of), len(runs))
    if measure is None:
        warnings.append("There are no curves, since the runs have no evaluation in common.")

    found = {}
    for name, own in gathered.items():
        scores = tuple(score_of[run] for run in own)
        curves = {axis: mean_curve(own, measure, axis) if measure else [] for axis in AXES}
        score = interquartile_mean(scores, games, ratings=rating)
        found[name] = Setting(tuple(own), scores, score, curves)
    ranked = dict(sorted(found.items(), key=lambda item: -item[1].score.value))
    by_name = {name: one.scores for name, one in ranked.items()}
    pairs = compare_scores(by_name, games, ratings=rating)
    shown, is_rating = measure or (None, False)
    return Comparison(
        *(game, opponent, games, seed, weights, ranked, pairs, shown, warnings, rating),
        curves_by_rating=is_rating,
        opponent_weights=weights_of(rival),
        ladder=rival.label if isinstance(rival, Ladder) else None,
    )


def _play(
    game: Game, rival: Entrant | Ladder, games: int, agent: Entrant, seed: int
) -> tuple[float, list[str]]:
    """A run's score, and any warnings."""
    if isinstance(rival, Ladder):
        rated = rate(agent, game, games, seed, ladder=rival)
        return rated.rating, [f"{rated.agent}: {line}" for line in rated.warnings]
    match = play_match(game, agent, rival, games, seed)
    return (match.wins + match.draws / 2) / match.games, forfeit_lines(match.forfeits)


def _opponent(runs: Sequence[Run], name: str | None, allow_pickle: bool) -> tuple[str, Entrant]:
    if name is not None:
        return os.fspath(name), enter(name, allow_pickle)
    usual = runs[0].config.evaluation.opponents
    for run in runs:
        if set(own := run.config.evaluation.opponents) != set(usual):
            raise InputError(
                f"{runs[0].path} was evaluated against {', '.join(usual)}, and {run.path} against "
                f"{', '.join(own)}; choose one agent for all with --opponent"
            )
    return last_opponent(runs[0], allow_pickle)


class _Wording(NamedTuple):
    short: Callable[[float], str]
    exact: Callable[[float], str]
    lead: Callable[[float], str]
    points: str
    against: str


_SHARES = _Wording(
    percent, "{:.1%}".format, lambda lead: f"{100 * lead:+z.1f}", "percentage points", "against"
)
_RATINGS = _Wording(whole, whole, signed, "rating points", "on the ladder")


def _wording(comparison: Comparison) -> _Wording:
    return _RATINGS if comparison.by_rating else _SHARES


@report_of.register
def comparison_report(comparison: Comparison) -> Report:
    """What `omega compare` prints, and its page."""
    picked = ", picked on its own evaluations," if comparison.weights == "best" else ""
    method = (
        f"{describe_game(comparison.game)}. Each run's {comparison.weights} weights{picked} played "
        f"{counted(comparison.games, 'fresh game')} {_wording(comparison).against} "
        f"{comparison.ladder or comparison.opponent}. Intervals are over seeds."
    )
    if comparison.opponent_weights:
        method += " " + weights_note({comparison.opponent: comparison.opponent_weights})
    charts = _charts(comparison)
    note = "The interquartile mean of the evaluations made in training, with its 95% interval."
    curves = ReportSection("Learning curves", note, pictures=[one.to_element() for one in charts])
    parts = [_scores(comparison), _leads(comparison), curves]
    parts += [_changed_keys(comparison), _runs(comparison)]
    sections = [one for one in parts if one.pictures or (one.table and one.table.rows)]
    title, finding = " v ".join(comparison.settings), _finding(comparison)
    return Report(title, method, finding, sections, comparison.warnings, _rows(comparison), charts)


def _finding(comparison: Comparison) -> str:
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
    return csv_text([row | {"finished": int(row["finished"])} for row in _rows(comparison)])


def _rows(comparison: Comparison) -> list[dict[str, Any]]:
    return [
        {"setting": name, "seed": run.config.seed, "steps": run.steps}
        | {"seconds": round(run.seconds, 1), "finished": run.is_finished}
        | {"weights": comparison.weights, "score": score}
        for name, setting in comparison.settings.items()
        for run, score in zip(setting.runs, setting.scores, strict=True)
    ]


def _scores(comparison: Comparison) -> ReportSection:
    wording, rows = _wording(comparison), []
    for name, setting in comparison.settings.items():
        value, low, high = map(wording.exact, setting.score)
        interval = f"{low} to {high}" if len(setting.runs) > 1 else "-"
        steps = short_number(round(statistics.fmean(run.steps for run in setting.runs)))
        seconds = f"{statistics.fmean(run.seconds for run in setting.runs):,.0f}"
        rows.append([name, str(len(setting.runs)), steps, seconds, value, interval])
    header = ("setting", "seeds", "steps", "seconds", "score", "95% interval")
    scores = {name: setting.score for name, setting in comparison.settings.items()}
    return ReportSection(
        "Scores (interquartile means)",
        "The mean of the middle half of the seeds' scores. A draw counts half. Steps and seconds "
        "are the mean for one run.",
        ReportTable(header, rows, kind="named"),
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
        ReportTable(header, rows, kind="named"),
    )


def _charts(comparison: Comparison) -> list[CurveChart]:
    if comparison.curve_opponent is None:
        return []
    measure = Measure(comparison.curve_opponent, comparison.curves_by_rating)
    settings = comparison.settings.items()
    return [
        measure.chart({name: one.curves[axis] for name, one in settings}, axis) for axis in AXES
    ]


def _changed_keys(comparison: Comparison) -> ReportSection:
    changed = differences([setting.runs[0] for setting in comparison.settings.values()])
    rows = [
        ["" if at else key, name, _written(value)]
        for key, values in changed.items()
        for at, (name, value) in enumerate(zip(comparison.settings, values, strict=True))
    ]
    table = ReportTable(("key", "setting", "value"), rows, text_columns=3, kind="named")
    note = "The config keys that bear on learning and are not alike."
    return ReportSection("What differs", note, table)


def _written(value: object) -> str:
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
    table = ReportTable(("setting", "seed", "steps", "score"), rows, kind="named")
    return ReportSection("Every run", "The scores behind the figures above.", table)
