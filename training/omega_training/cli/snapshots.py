"""Tell whether a run is still improving.

The weights that it kept with snapshot_every are rated against each other and an anchor.
"""

import argparse

from omega_env._utils.errors import import_extra
from omega_env.cli import arguments as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=shared.user_path, metavar="RUN", help="a run's folder")
    text = "rated 0 (default: the run's last evaluation opponent)"
    parser.add_argument("--anchor", metavar="AGENT", help=text)
    shared.add_number(parser, "--games", 100, "for each pair or table")
    shared.add_number(parser, "--most", 8, "weights to rate, evenly spread")
    shared.add_measuring_arguments(parser)


def run(args: argparse.Namespace) -> None:
    shared.check_report_files(args)
    experiments = import_extra("omega_training.experiments", "train")
    rated = shared.call_with_flags(experiments.rate_snapshots, args, "games", run=args.folder)
    shared.deliver(args, rated.to_dict(), experiments.snapshots_report(rated))
