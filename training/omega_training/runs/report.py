"""A run, and a folder of seeds, as a report."""

from omega_env._utils.text import counted, percent, span, whole
from omega_env.reports import Report, ReportSection, ReportTable, describe_game, report_of
from omega_training.runs.curves import AXES, mean_curve, rating_in, run_charts, shared_measure
from omega_training.runs.evaluation import opponents_in
from omega_training.runs.run import DRAWS, RATING, RATING_KEYS, WINS, Metrics, Run, Seeds


@report_of.register
def run_report(run: Run) -> Report:
    by_steps, by_seconds = (run_charts(run, run.history, axis, str(run.path)) for axis in AXES)
    evaluations = _evaluations(run)
    rows = [[f"{row['steps']:,}", whole(row["seconds"]), in_words(row)] for row in evaluations]
    note = f"Its best weights are those of step {run.best['steps']:,.0f}." if run.best else ""
    table = ReportTable(("steps", "seconds", "evaluation"), rows, text_columns=3)
    section = ReportSection("Evaluations", note, table, [one.to_element() for one in by_steps])
    finding = f"{run.path} is {_state(run)} at step {run.steps:,}."
    if evaluations:
        finding += f" Its last evaluation: {in_words(evaluations[-1])}."
    method = f"{_setting(run)}, seed {run.config.seed}."
    sections, charts = [section] if rows else [], by_steps + by_seconds
    return Report(str(run.path), method, finding, sections, (), _rows(run), charts)


@report_of.register
def seeds_report(seeds: Seeds) -> Report:
    name, finished = str(seeds.path), sum(run.is_finished for run in seeds)
    planned = len(seeds) + len(seeds.missing)
    finding = f"{name} has finished {finished} of {counted(planned, 'seed')}."
    warnings = [f"Seed {seed} has not started." for seed in seeds.missing]
    evaluated, charts = [run for run in seeds if _evaluations(run)], []
    if evaluated and (measure := shared_measure(evaluated)):
        charts = [measure.chart({name: mean_curve(evaluated, measure, x)}, x) for x in AXES]
        up, (steps, (score, low, high)) = charts[0].up, charts[0].curves[name][-1]
        interval = f" (95% interval {span(low, high, up.written)})" if low < high else ""
        finding += f" {up.title} at step {steps:,.0f}: {up.written(score)}{interval}."
    rows = []
    for run in seeds:
        last = in_words(_evaluations(run)[-1]) if run in evaluated else ""
        rows.append([str(run.config.seed), _state(run), last, f"{run.steps:,}", whole(run.seconds)])
    section = ReportSection(
        "Evaluations",
        "The curve is the interquartile mean over seeds, with its 95% interval.",
        ReportTable(("seed", "state", "last evaluation", "steps", "seconds"), rows, text_columns=3),
        [chart.to_element() for chart in charts[:1]],
    )
    method = f"{_setting(seeds[0])}." if seeds else ""
    history = [{"seed": run.config.seed} | row for run in seeds for row in _rows(run)]
    return Report(name, method, finding, [section], warnings, history, charts)


def in_words(results: Metrics) -> str:
    rates = []
    for name in opponents_in(results):
        draws = f" (draws {percent(results[DRAWS + name])})" if results[DRAWS + name] else ""
        rates.append(f"{name} {percent(results[WINS + name])}{draws}")
    rating = f"rating {whole(results[RATING])}" if RATING in results else ""
    return "; ".join(filter(None, [rating, f"wins v {', '.join(rates)}" if rates else ""]))


def _rows(run: Run) -> list[Metrics]:
    """The history, with the rating's columns as in every other table."""
    return [
        {key: value for key, value in row.items() if key not in RATING_KEYS}
        | (rating_in(row).columns(RATING) if RATING in row else {})
        for row in run.history
    ]


def _evaluations(run: Run) -> list[Metrics]:
    return [row for row in run.history if RATING in row or opponents_in(row)]


def _state(run: Run) -> str:
    return "finished" if run.is_finished else "unfinished"


def _setting(run: Run) -> str:
    return f"{describe_game(run.game)}, trained by {run.config.algorithm}"
