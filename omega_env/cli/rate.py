"""Give an agent one rating, on a fixed ladder of opponents.

Ratings on one ladder can be compared with anyone's. omega ladder lists the ladders.
"""

import argparse

from omega_env.cli import arguments as shared
from omega_env.cli.arguments import (
    add_game_arguments,
    add_pool_arguments,
    add_report_arguments,
    check_report_files,
    deliver,
    game_from,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", help=shared.AGENT_HELP)
    parser.add_argument("--games", type=int, default=1200, metavar="N", help="(default: 1,200)")
    parser.add_argument("--seed", type=int, default=0, help="fixes every game (default: 0)")
    parser.add_argument(
        "--ladder", metavar="NAME_OR_FILE", help="(default: the shipped one for the game)"
    )
    shared.add_pickle_argument(parser)
    add_report_arguments(parser)
    add_game_arguments(parser)
    add_pool_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.arena.entrants import enter
    from omega_env.ladder import rate
    from omega_env.ladder.reports import rating_report
    from omega_env.ladder.rungs import open_ladder

    check_report_files(args)
    ladder = open_ladder(args.ladder) if args.ladder else None
    with shared.stdout_to_stderr():
        entrant = enter(args.agent, args.allow_pickle)
        game = game_from(args, ladder.game if ladder else entrant.agent.home_game)
        with shared.progress_bar() as progress:
            result = rate(
                entrant,
                game,
                args.games,
                args.seed,
                ladder=ladder,
                workers=args.workers,
                ray=args.ray,
                progress=progress,
            )
    deliver(args, result.to_dict(), rating_report(result))
