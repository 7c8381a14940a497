"""List the rating ladders, show one, or build one.

With a ladder and --out, measure its ratings again.
"""

import argparse
from typing import Any

from omega_env._utils.errors import InputError
from omega_env._utils.files import check_output
from omega_env.cli import arguments as shared


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ladder", nargs="?", metavar="NAME_OR_FILE")
    text = "the top rungs, from the weakest; the first, at falling temperatures, makes the rest"
    parser.add_argument("--build", nargs="+", metavar="AGENT", help=text)
    text = "save it here, named after the file"
    parser.add_argument("--out", type=shared.user_path, metavar="FILE", help=text)
    shared.add_switch(parser, "--overwrite", "replace an existing file")
    parser.add_argument("--games", type=int, metavar="N", help="for each gap (default: 600)")
    shared.add_variety_arguments(parser, default_seed=None)
    shared.add_game_arguments(parser)
    shared.add_pool_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.ladder.rungs import ladders, open_ladder
    from omega_env.reports import Report, ReportSection, ReportTable, describe_game

    if not args.build and (args.game or shared.given_options(args)):
        raise InputError("the game's flags go with --build; a ladder that exists has its own game")
    if not (args.build or args.out or args.ladder):
        for one in ladders():
            print(f"{one.name:<15} {describe_game(one.game)}, 0 to {one.rungs[-1].rating}")
        return
    if args.build or args.out:
        _build(args)
    ladder = open_ladder(args.out or args.ladder)
    rungs = [
        [rung.name, str(rung.rating), f"±{ladder.error_at(rung.rating):.0f}" if at else ""]
        for at, rung in enumerate(ladder.rungs)
    ]
    table = ReportTable(("agent", "rating", "95% error"), rungs[::-1])
    section = ReportSection("Rungs", table=table)
    method = f"{describe_game(ladder.game)}, with {ladder.opening} random opening steps."
    Report(ladder.label, method, "", [section]).print()


def _build(args: argparse.Namespace) -> None:
    from omega_env.arena.run_folders import run_weights, weights_note
    from omega_env.ladder.building import build_ladder, make_rung
    from omega_env.ladder.rungs import open_ladder

    if bool(args.build) == bool(args.ladder):
        raise InputError("name either a ladder to measure again, or agents with --build")
    if not args.out or args.out.suffix.lower() != ".json" or not args.out.parent.is_dir():
        raise InputError("--out must name a .json file in a folder that exists")
    check_output(args.out, args.overwrite)
    usual: dict[str, Any] = {}
    if args.build:
        game, agents = shared.game_for_agents(args, map(make_rung, args.build)), args.build
        if note := weights_note(run_weights({agent: agent for agent in agents})):
            shared.say(note)
    else:
        old = open_ladder(args.ladder)
        game, agents = old.game, [rung.agent for rung in old.rungs if rung.agent != "random"]
        usual = {"games": old.games, "seed": old.seed, "opening": old.opening, "fill": False}
    flags = ("games", "seed", "opening", "ray")
    given = {flag: value for flag in flags if (value := getattr(args, flag)) is not None}
    build_ladder(game, agents, args.out.stem, workers=args.workers, **usual | given).save(args.out)
    shared.say(f"Saved {args.out}")
