"""Tell whether one training setting is better than another.

Each run plays fresh games, and the settings are compared with seeds as the unit.
"""

import argparse

from omega_env._utils.errors import import_extra
from omega_env.cli import arguments as shared
from omega_env.cli.arguments import (
    add_pool_arguments,
    add_report_arguments,
    check_report_files,
    deliver,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "settings", nargs="+", metavar="FOLDER", help="a folder of omega train --seeds, or one run"
    )
    parser.add_argument(
        "--opponent", metavar="AGENT", help="(default: the last of the runs' evaluation opponents)"
    )
    parser.add_argument(
        "--rating", action="store_true", help="score by the rating, in place of an opponent"
    )
    parser.add_argument(
        "--ladder", metavar="NAME_OR_FILE", help="rate on this ladder (default: the runs' own)"
    )
    parser.add_argument(
        "--games", type=int, default=400, metavar="N", help="for each run (default: 400)"
    )
    parser.add_argument(
        "--weights", choices=("last", "best"), default="last", help="which play (default: last)"
    )
    parser.add_argument(
        "--partial", action="store_true", help="go on though seeds are missing or unfinished"
    )
    parser.add_argument("--seed", type=int, default=0, help="fixes every game (default: 0)")
    shared.add_pickle_argument(parser)
    add_report_arguments(parser, csv="save a row for each run")
    add_pool_arguments(parser)


def run(args: argparse.Namespace) -> None:
    check_report_files(args)
    experiments = import_extra("omega_training.experiments", "train")
    with shared.stdout_to_stderr(), shared.progress_bar("runs") as progress:
        comparison = experiments.compare(
            args.settings,
            args.opponent,
            args.games,
            args.seed,
            rating=args.rating,
            ladder=args.ladder,
            weights=args.weights,
            partial=args.partial,
            workers=args.workers,
            ray=args.ray,
            allow_pickle=args.allow_pickle,
            progress=progress,
        )
    report = experiments.comparison_report(comparison)
    deliver(args, comparison.to_dict(), report, csv=lambda: experiments.comparison_csv(comparison))
