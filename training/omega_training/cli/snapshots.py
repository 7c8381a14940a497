"""Tell whether a run is still improving.

The weights that it kept with snapshot_every are rated against each other and an anchor.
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
    parser.add_argument("folder", type=shared.user_path, metavar="RUN", help="a run's folder")
    parser.add_argument(
        "--anchor", metavar="AGENT", help="rated 0 (default: the run's last evaluation opponent)"
    )
    parser.add_argument(
        "--games", type=int, default=100, metavar="N", help="for each pair or table (default: 100)"
    )
    parser.add_argument(
        "--most",
        type=int,
        default=8,
        metavar="N",
        help="weights to rate, evenly spread (default: 8)",
    )
    parser.add_argument("--seed", type=int, default=0, help="fixes every game (default: 0)")
    shared.add_pickle_argument(parser)
    add_report_arguments(parser)
    add_pool_arguments(parser)


def run(args: argparse.Namespace) -> None:
    check_report_files(args)
    experiments = import_extra("omega_training.experiments", "train")
    with shared.stdout_to_stderr(), shared.progress_bar() as progress:
        rated = experiments.rate_snapshots(
            args.folder,
            args.anchor,
            args.games,
            args.seed,
            most=args.most,
            workers=args.workers,
            ray=args.ray,
            allow_pickle=args.allow_pickle,
            progress=progress,
        )
    deliver(args, rated.to_dict(), experiments.snapshots_report(rated))
