"""Tell whether one training setting is better than another.

Each run plays fresh games, and the settings are compared with seeds as the unit.
"""

import argparse

from omega_env._utils.errors import InputError, import_extra
from omega_env._utils.text import csv_text
from omega_env.cli import arguments as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "a folder of omega train --seeds, or one run"
    parser.add_argument("settings", nargs="+", metavar="FOLDER", help=text)
    text = "(default: the last of the runs' evaluation opponents)"
    parser.add_argument("--opponent", metavar="AGENT", help=text)
    shared.add_switch(parser, "--rating", "score by the rating, in place of an opponent")
    parser.add_argument("--ladder", metavar="NAME_OR_FILE", help="(default: the runs' own)")
    shared.add_number(parser, "--games", 400, "for each run")
    text = "which play (default: last)"
    parser.add_argument("--weights", choices=("last", "best"), default="last", help=text)
    shared.add_switch(parser, "--partial", "go on though seeds are missing or unfinished")
    shared.add_measuring_arguments(parser, csv="save a row for each run")
    group = parser.add_argument_group("learning curves")
    text = "save a figure as .pdf, .svg or .png"
    group.add_argument("--plot", type=shared.user_path, metavar="FILE", help=text)
    text = "of the figure (default: steps)"
    group.add_argument("--x-axis", choices=("steps", "seconds"), help=text)
    text = "save their points as .csv"
    group.add_argument("--curves", type=shared.user_path, metavar="FILE", help=text)


def run(args: argparse.Namespace) -> None:
    from omega_env.reports.charts import picture_of

    if args.x_axis and not args.plot:
        raise InputError("--x-axis goes with --plot")
    shared.check_report_files(args)
    experiments = import_extra("omega_training.experiments", "train")
    found = shared.call_with_flags(experiments.compare, args, "runs")
    report = found.report()
    shared.deliver(
        args,
        found.to_dict(),
        report,
        csv=lambda: experiments.comparison_csv(found),
        curves=lambda: csv_text(report.curve_rows()),
        plot=lambda: picture_of([report.chart(args.x_axis)], args.plot.suffix[1:].lower()),
    )
