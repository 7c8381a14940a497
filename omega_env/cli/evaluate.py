"""Measure one agent against one opponent.

The agent takes each seat in turn, and the opponent all the others.
"""

import argparse
import json

from omega_env._utils.errors import InputError, whole_number
from omega_env._utils.results import JSON_VERSION, plain
from omega_env.cli import arguments as shared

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
    text = "(default: 200; with --sprt, at most 20,000)"
    parser.add_argument("--games", type=int, metavar="N", help=text)
    text = "solved positions to try the agent on, in two-player Omega, or 0"
    shared.add_number(parser, "--endgames", 200, text)
    parser.add_argument("--record", type=shared.user_path, metavar="FILE", help="save the games")
    group = parser.add_argument_group("sequential test")
    shared.add_switch(group, "--sprt", "stop once it is clear whether the agent is stronger")
    for name, text in _SPRT_FLAGS.items():
        group.add_argument(f"--{name}", type=float, metavar="X", help=text)
    shared.add_match_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.arena import Sprt, play_arena, play_sprt, score_endgames, score_whole_game
    from omega_env.arena.entrants import enter_all
    from omega_env.arena.perfect_play import MAX_POSITIONS
    from omega_env.arena.reports import match_report, perfect_play_lines, sprt_report
    from omega_env.arena.running import DEFAULT_MOST_GAMES
    from omega_env.search.solver import can_solve, solves_outright

    positions = whole_number("endgames", args.endgames, 0, MAX_POSITIONS)
    risks = {name: value for name in _SPRT_FLAGS if (value := getattr(args, name)) is not None}
    if risks and not args.sprt:
        raise InputError(f"--{next(iter(risks))} goes with --sprt")
    if args.games is None:
        args.games = DEFAULT_MOST_GAMES if args.sprt else _DEFAULT_GAMES
    tested = endgames = whole_game = None
    with shared.noting_how_to_resume(args.record):
        with shared.stdout_to_stderr():
            entrants = enter_all([args.agent, args.opponent], args.allow_pickle)
        agent, opponent = entrants.values()
        game = shared.game_for_agents(args, [agent.agent, opponent.agent])
        if args.sprt:
            given: dict[str, object] = {"agent": agent, "opponent": opponent, "test": Sprt(**risks)}
            tested = shared.call_with_flags(play_sprt, args, "games", game=game, **given)
            result = tested.arena
        else:
            given = {"agents": entrants, "gauntlet": True}
            result = shared.call_with_flags(play_arena, args, "games", game=game, **given)
        with shared.stdout_to_stderr():
            if positions and can_solve(game):
                endgames = score_endgames(game, agent.agent, positions, args.seed)
            if positions and solves_outright(game):
                whole_game = score_whole_game(game, agent.agent, positions, args.seed)

    match = result.standings[result.agents[0]]
    if not args.json:
        lines = perfect_play_lines(endgames, whole_game)
        report = sprt_report(tested, lines) if tested else match_report(match, lines)
        report.print()
        return
    fields = {"version": JSON_VERSION, **match.to_dict(), **result.settings}
    fields |= {"opponent": result.agents[1], "weights": result.weights}
    fields |= plain({"pairs": result.pairs, "sprt": tested, "forfeits": result.forfeits})
    fields |= plain({"endgames": endgames, "whole_game": whole_game})
    print(json.dumps(fields))
