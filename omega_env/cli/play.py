"""Play or watch a game, in a browser or in the terminal.

Name who takes each seat, in turn order: `human` or an agent. If you name fewer than there are
seats and no human, you take the first seat. The last agent named fills the seats left over.
"""

import argparse

from omega_env.cli.game_arguments import add_game_arguments, game_from
from omega_env.cli.match_arguments import add_pickle_argument, user_path
from omega_env.errors import InputError, import_extra, whole_number

__all__ = ["add_arguments", "run"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "seats",
        nargs="*",
        metavar="PLAYER",
        help="human, or an agent's name or path (default: human against a low level, or "
        "in the terminal against expert)",
    )
    parser.add_argument("--seed", type=int, help="fix the dice and the agents' random choices")
    add_pickle_argument(parser)
    page = parser.add_argument_group("in a browser")
    page.add_argument("--port", type=int, help="0 for any free port (default: 8765 if it is free)")
    page.add_argument("--no-browser", action="store_true", help="only print the page's address")
    page.add_argument(
        "--offer",
        action="append",
        default=[],
        metavar="AGENT",
        help="add an agent to the page's menus without seating it; may be repeated",
    )
    page.add_argument(
        "--ladder",
        action="append",
        default=[],
        help="take the levels from this ladder, by its name or file; may be repeated",
    )
    terminal = parser.add_argument_group("in the terminal")
    terminal.add_argument("--terminal", action="store_true", help="play by typing cell names")
    terminal.add_argument(
        "--save", type=user_path, metavar="FILE", help="add the game to a record file"
    )
    add_game_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from omega_env.cli.terminal_play import play_in_terminal
    from omega_env.ladder.rungs import open_ladder
    from omega_env.web.roster import HUMAN, Roster, fill_seats

    if args.terminal and (args.offer or args.ladder or args.port is not None):
        raise InputError("--offer, --ladder and --port are for the page, and not for --terminal")
    if args.save and not args.terminal:
        raise InputError("--save goes with --terminal; the page has a Save button")
    seed = None if args.seed is None else whole_number("seed", args.seed, 0)
    server = None if args.terminal else import_extra("omega_env.web.server", "web")

    ladders = [open_ladder(ladder) for ladder in args.ladder]
    roster = Roster([*args.seats, *args.offer], seed, args.allow_pickle, ladders)
    game = game_from(args, roster.home_game())
    second_level = roster.levels_for(game)[:2][-1]  # a newcomer's, one above random play
    opponent = roster.default_for(game) if args.terminal else second_level.agent
    seats = fill_seats(args.seats, game.players, opponent)
    for name in seats:
        if name != HUMAN:
            roster.check(name, game)

    if server is None:
        play_in_terminal(game, seats, roster, seed, args.save)
    else:
        server.serve(game, seats, roster, seed, args.port, not args.no_browser)
