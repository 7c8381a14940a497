"""Give an agent one rating, on a fixed ladder of opponents.

Ratings on one ladder can be compared with anyone's. omega ladder lists the ladders.
A run's folder stands for its best weights, and RUN/latest.safetensors for its last.
"""

import argparse

from omega_env.cli import arguments as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", help=shared.AGENT_HELP)
    shared.add_number(parser, "--games", 1200, "against the rungs near its level")
    parser.add_argument("--ladder", metavar="NAME_OR_FILE", help="(default: the game's own)")
    parser.add_argument("--name", help="what to call the agent in the report and the line to quote")
    shared.add_measuring_arguments(parser)
    shared.add_game_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.arena.entrants import enter
    from omega_env.ladder.rating import rate, rating_report
    from omega_env.ladder.rungs import open_ladder

    shared.check_report_files(args)
    ladder = open_ladder(args.ladder) if args.ladder else None
    with shared.stdout_to_stderr():
        entrant = enter(args.agent, args.allow_pickle)
    game = shared.game_from(args, ladder.game if ladder else entrant.agent.home_game)
    result = shared.call_with_flags(rate, args, "games", agent=entrant, game=game, ladder=ladder)
    shared.deliver(args, result.to_dict(), rating_report(result))
