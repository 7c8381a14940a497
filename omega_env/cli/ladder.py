"""List the rating ladders, show one, or build one.

With a ladder and --out, measure its ratings again.
"""

import argparse
from typing import TYPE_CHECKING, Any

from omega_env._utils.errors import InputError
from omega_env._utils.files import check_output
from omega_env.cli import arguments as shared
from omega_env.cli.arguments import add_game_arguments, add_pool_arguments, given_options
from omega_env.cli.messages import say

if TYPE_CHECKING:
    from omega_env.ladder import Ladder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ladder", nargs="?", metavar="NAME_OR_FILE")
    parser.add_argument(
        "--build",
        nargs="+",
        metavar="AGENT",
        help="the top rungs, from the weakest; the first, at falling temperatures, makes the rest",
    )
    parser.add_argument(
        "--out", type=shared.user_path, metavar="FILE", help="save it here, named after the file"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")
    parser.add_argument("--games", type=int, metavar="N", help="for each gap (default: 600)")
    shared.add_variety_arguments(parser, default_seed=None)
    add_game_arguments(parser)
    add_pool_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.ladder import ladders
    from omega_env.ladder.reports import ladder_report
    from omega_env.ladder.rungs import open_ladder
    from omega_env.reports.report import describe_game

    if not args.build and (args.game or given_options(args)):
        raise InputError("the game's flags go with --build; a ladder that exists has its own game")
    if args.build or args.out:
        _check_out(args)
        ladder = _built(args)
        ladder.save(args.out)
        say(f"Saved {args.out}")
        ladder_report(ladder).print()
    elif args.ladder:
        ladder_report(open_ladder(args.ladder)).print()
    else:
        for one in ladders():
            print(f"{one.name:<14} {describe_game(one.game)}, 0 to {one.rungs[-1].rating}")


def _check_out(args: argparse.Namespace) -> None:
    if bool(args.build) == bool(args.ladder):
        raise InputError("name either a ladder to measure again, or agents with --build")
    if not args.out or args.out.suffix.lower() != ".json" or not args.out.parent.is_dir():
        raise InputError("--out must name a .json file in a folder that exists")
    check_output(args.out, args.overwrite)


def _built(args: argparse.Namespace) -> "Ladder":
    from omega_env.ladder.building import build_ladder, make_rung
    from omega_env.ladder.rungs import open_ladder

    usual: dict[str, Any] = {}
    if args.build:
        agents = args.build
        game = shared.game_for_agents(args, map(make_rung, agents))
    else:
        old = open_ladder(args.ladder)
        game, agents = old.game, [rung.agent for rung in old.rungs if rung.agent != "random"]
        usual = {"games": old.games, "seed": old.seed, "opening": old.opening, "fill": False}
    flags = ("games", "seed", "opening")
    given = {flag: value for flag in flags if (value := getattr(args, flag)) is not None}
    return build_ladder(
        game, agents, args.out.stem, workers=args.workers, ray=args.ray, **usual | given
    )
