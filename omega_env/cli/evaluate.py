"""Measure one agent against one opponent.

The agent takes each seat in turn, and the opponent all the others.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from omega_env.cli import match_arguments as shared
from omega_env.errors import whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", help=shared.AGENT_HELP)
    parser.add_argument("opponent", help="likewise")
    parser.add_argument("--games", type=int, default=200, metavar="N", help="(default: 200)")
    parser.add_argument(
        "--endgames",
        type=int,
        default=200,
        metavar="N",
        help="solved positions to try the agent on, in two-player Omega (default: 200; 0 for none)",
    )
    parser.add_argument("--record", type=Path, metavar="FILE", help="save the games here")
    shared.add_match_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from rich.console import Console

    from omega_env.arena import play_arena, score_endgames
    from omega_env.arena.endgames import MAX_POSITIONS
    from omega_env.arena.entrants import enter_all
    from omega_env.arena.reports.terminal import print_match
    from omega_env.arena.results import RESULTS_VERSION
    from omega_env.search.solver import can_solve

    positions = whole_number("endgames", args.endgames, 0, MAX_POSITIONS)
    with shared.stdout_kept_clean():
        entrants = enter_all([args.agent, args.opponent], args.allow_pickle)
        agents = [entrant.agent for entrant in entrants.values()]
        game = shared.game_for_agents(args, agents)
        with shared.progress_bar() as progress:
            result = play_arena(
                game,
                entrants,
                gauntlet=True,
                record=args.record,
                progress=progress,
                **shared.match_options(args),
            )
        endgames = None
        if positions and can_solve(game):
            endgames = score_endgames(game, agents[0], positions, args.seed)

    if not args.json:
        print_match(Console(), result, endgames)
        return
    agent, opponent = result.agents
    report = {
        "version": RESULTS_VERSION,
        "game": game.name,
        "options": game.options,
        "seed": args.seed,
        "opening": result.settings["opening"],
        "opponent": opponent,
        **result.standings[agent].to_dict(),
        "endgames": endgames and endgames.to_dict(),
        "forfeits": [asdict(forfeit) for forfeit in result.forfeits],
    }
    print(json.dumps(report))
