"""Measure one agent against one opponent.

The agent takes each seat in turn, and the opponent all the others.
"""

import argparse
import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from omega_env._utils.errors import InputError, whole_number
from omega_env.cli import arguments as shared

if TYPE_CHECKING:
    from omega_env.arena import Sprt

_DEFAULT_GAMES = 200
_SPRT_FLAGS = {
    "elo0": "H0: the agent's lead in Elo is this (default: 0)",
    "elo1": "H1: its lead is this (default: 30)",
    "alpha": "the chance of accepting H1 when H0 holds (default: 0.05)",
    "beta": "the chance of accepting H0 when H1 holds (default: 0.05)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", help=shared.AGENT_HELP)
    parser.add_argument("opponent", help="likewise")
    parser.add_argument(
        "--games", type=int, metavar="N", help="(default: 200; with --sprt, at most 20,000)"
    )
    parser.add_argument(
        "--endgames",
        type=int,
        default=200,
        metavar="N",
        help="solved positions to try the agent on, in two-player Omega (default: 200; 0 for none)",
    )
    parser.add_argument(
        "--record", type=shared.user_path, metavar="FILE", help="save the games here"
    )
    group = parser.add_argument_group("sequential test")
    group.add_argument(
        "--sprt", action="store_true", help="stop once it is clear whether the agent is stronger"
    )
    for name, text in _SPRT_FLAGS.items():
        group.add_argument(f"--{name}", type=float, metavar="X", help=text)
    shared.add_match_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.arena import play_arena, play_sprt, score_endgames, score_whole_game
    from omega_env.arena.entrants import enter_all
    from omega_env.arena.perfect_play import MAX_POSITIONS
    from omega_env.arena.reports import match_report
    from omega_env.arena.results import RESULTS_VERSION
    from omega_env.arena.sprt import DEFAULT_MOST_GAMES
    from omega_env.records.game_record import stored_game
    from omega_env.search.solver import can_solve, solves_outright

    positions = whole_number("endgames", args.endgames, 0, MAX_POSITIONS)
    test = _test_from(args)
    options = shared.match_options(args) | {"record": args.record and args.record.absolute()}
    if args.games is None:
        options["games"] = DEFAULT_MOST_GAMES if test else _DEFAULT_GAMES
    tested = endgames = whole_game = None
    with shared.noting_how_to_resume(options["record"]), shared.stdout_to_stderr():
        entrants = enter_all([args.agent, args.opponent], args.allow_pickle)
        agent, opponent = entrants.values()
        game = shared.game_for_agents(args, [agent.agent, opponent.agent])
        with shared.progress_bar() as progress:
            if test:
                tested = play_sprt(game, agent, opponent, test, progress=progress, **options)
                result = tested.arena
            else:
                result = play_arena(game, entrants, gauntlet=True, progress=progress, **options)
        if positions and can_solve(game):
            endgames = score_endgames(game, agent.agent, positions, args.seed)
        if positions and solves_outright(game):
            whole_game = score_whole_game(game, agent.agent, positions, args.seed)

    if not args.json:
        match_report(result, tested, endgames, whole_game).print()
        return
    report = {
        "version": RESULTS_VERSION,
        **stored_game(game),
        "seed": args.seed,
        "opening": result.settings["opening"],
        "opponent": result.agents[1],
        **result.standings[result.agents[0]].to_dict(),
        "pairs": result.pairs and result.pairs.to_dict(),
        "sprt": tested and tested.to_dict(),
        "endgames": endgames and endgames.to_dict(),
        "whole_game": whole_game and whole_game.to_dict(),
        "forfeits": [asdict(forfeit) for forfeit in result.forfeits],
    }
    print(json.dumps(report))


def _test_from(args: argparse.Namespace) -> "Sprt | None":
    from omega_env.arena import Sprt

    given = {name: value for name in _SPRT_FLAGS if (value := getattr(args, name)) is not None}
    if given and not args.sprt:
        raise InputError(f"--{next(iter(given))} goes with --sprt")
    return Sprt(**given) if args.sprt else None
