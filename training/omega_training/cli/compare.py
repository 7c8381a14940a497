"""Tell whether one training setting is better than another.

Each run plays fresh games, and the settings are compared with seeds as the unit.
"""

import argparse

from omega_env._utils.errors import import_extra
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


def run(args: argparse.Namespace) -> None:
    shared.check_report_files(args)
    experiments = import_extra("omega_training.experiments", "train")
    found = shared.call_with_flags(experiments.compare, args, "runs")
    report = experiments.comparison_report(found)
    shared.deliver(args, found.to_dict(), report, csv=lambda: experiments.comparison_csv(found))
