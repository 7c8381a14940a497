"""Find where a recorded game was won and lost.

Each position gets one chance of the win, which is exact where the solver can prove it.
"""

import argparse

from omega_env.cli import arguments as shared
from omega_env.cli.arena import record_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("record", type=shared.user_path, help="a record file, or an arena's folder")
    parser.add_argument("--game", type=int, metavar="N", help="which game (default: the first)")
    parser.add_argument(
        "--agent", help="the analyst: an agent that estimates who wins (default: expert:200)"
    )
    shared.add_number(parser, "--line", 4, "steps in each best line")
    shared.add_number(parser, "--seed", 0, "fixes the searches")
    shared.add_report_arguments(parser)
    shared.add_pool_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.analysis import analyse_game, game_report
    from omega_env.arena.run_folders import log_weights
    from omega_env.records import read_game

    shared.check_report_files(args)
    number, record = read_game(record_file(args.record), args.game)
    analysis = shared.call_with_flags(analyse_game, args, "steps", record=record)
    log_weights(args.agent)
    shared.deliver(args, {**analysis.to_dict(), "number": number}, game_report(analysis))
