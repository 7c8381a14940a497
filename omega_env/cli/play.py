"""Play or watch a game, in a browser or in the terminal.

Name who takes each seat, in turn order: `human` or an agent. If you name fewer than there are
seats and no human, you take the first seat. The last agent named fills the seats left over.
"""

import argparse
import io
import sys
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from omega_env._utils.errors import IllegalActionError, InputError, import_extra, whole_number
from omega_env._utils.files import clean_text
from omega_env.cli.arguments import add_game_arguments, add_pickle_argument, game_from, user_path
from omega_env.records.files import append_game, check_appendable
from omega_env.render import to_text
from omega_env.web.playthrough import HUMAN, Playthrough

if TYPE_CHECKING:  # it loads the ladders, and `omega --help` needs none
    from omega_env.web.roster import Roster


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
    from omega_env.arena.run_folders import log_weights
    from omega_env.ladder.rungs import open_ladder
    from omega_env.web.roster import Roster

    if args.terminal and (args.offer or args.ladder or args.port is not None):
        raise InputError("--offer, --ladder and --port are for the page, and not for --terminal")
    if args.save and not args.terminal:
        raise InputError("--save goes with --terminal; the page has a Save button")
    seed = None if args.seed is None else whole_number("seed", args.seed, 0)
    server = None if args.terminal else import_extra("omega_env.web.server", "web")

    ladders = [open_ladder(ladder) for ladder in args.ladder]
    roster = Roster([*args.seats, *args.offer], seed, args.allow_pickle, ladders)
    game = game_from(args, roster.home_game)
    second_level = roster.levels_for(game)[:2][-1]  # a newcomer's, one above random play
    opponent = roster.default_for(game) if args.terminal else second_level.agent
    seats = fill_seats(args.seats, game.players, opponent)
    for name in (name for name in seats if name != HUMAN):
        with roster.agent(name) as agent:
            agent.check(game)
    log_weights(*(name for name in [*seats, *args.offer] if name != HUMAN))

    if server is None:
        _Terminal(Playthrough(game, seed=seed), seats, roster).play_and_save(args.save)
    else:
        server.serve(server.make_app(game, seats, roster), args.port, not args.no_browser)


def fill_seats(names: Sequence[str], players: int, default: str) -> list[str]:
    if len(names) > players:
        raise InputError(f"{len(names)} players are named, but this game has {players} seats")
    seats = list(names) if HUMAN in names or len(names) == players else [HUMAN, *names]
    filler = next((name for name in reversed(names) if name != HUMAN), default)
    return seats + [filler] * (players - len(seats))


class _Terminal:
    def __init__(self, play: Playthrough, seats: Sequence[str], roster: "Roster") -> None:
        self.play = play
        self._seats = seats
        self._roster = roster
        self._names = play.game.action_names

    def play_and_save(self, save: Path | None) -> None:
        if save:
            check_appendable(save)  # first, so that a bad path costs nobody a game
        if isinstance(sys.stdin, io.TextIOWrapper):
            # Rubbing out an accented letter can leave half of it in the line.
            sys.stdin.reconfigure(errors="ignore")
        try:
            self._run()
        finally:
            if save and self.play.moves:
                append_game(save, self.play.record(self._seats))
                print(f"Saved the game in {save}")

    def _run(self) -> None:
        print(", ".join(f"player_{seat} is {name}" for seat, name in enumerate(self._seats)))
        if HUMAN in self._seats:
            print(self._help())
        while True:
            for step, sentence, player in self.play.events:
                if step == len(self.play.moves) and player is None:  # moves are told as they come
                    print(sentence)
            position = self.play.position
            if position.is_over:
                if reason := position.game.commentary.result(position):
                    print(reason)
                self._show()
                return
            if self._seats[position.player] != HUMAN:
                self._let_agent_move()
            elif not self._let_person_move():
                print("Stopped before the end of the game")
                return

    def _show(self) -> None:
        print(f"\n{to_text(self.play.position.scene())}")

    def _help(self) -> str:
        cells = self.play.game.cells
        words = ", ".join([*self._names[cells:], "hint", "undo", "rules", "help", "quit"])
        if self.play.position.action_mask()[:cells].any():
            return f"Type a cell, such as {self._names[cells // 2]}, or one of: {words}"
        return f"Type one of: {words}"

    def _rules(self) -> str:
        game = self.play.game
        card = (f"{topic}: {text}" for topic, text in game.commentary.rules(game))
        lines = (textwrap.fill(rule, 80, subsequent_indent="  ") for rule in card)
        return "\n".join(lines) or f"{game.title} has no rules card"

    def _hint(self) -> str:
        name = self._roster.default_for(self.play.game)
        action = self._roster.act(name, self.play.position, len(self.play.moves))
        return f"{name} would play {self._names[action]}"

    def _let_agent_move(self) -> None:
        position = self.play.position
        name = self._seats[position.player]
        action = self._roster.act(name, position, len(self.play.moves))
        print(f"{position.scene().status}: {name} plays {self._names[action]}")
        self._move(action)

    def _move(self, action: int | str) -> None:
        self.play.play(action)
        if remark := self.play.position.scene().remark:
            print(remark)

    def _let_person_move(self) -> bool:
        """Ask until the position changes. False if the person would rather stop."""
        self._show()
        while True:
            try:
                typed = clean_text(input("> ")).strip()
            except EOFError:
                print()
                return False
            match typed.lower():
                case "quit" | "exit" | "q":
                    return False
                case "help" | "?" | "":
                    print(self._help())
                case "hint":
                    print(self._hint())
                case "rules":
                    print(self._rules())
                case "undo":
                    if self._undo():
                        return True
                    print("There is no move of yours to take back")
                case _:
                    try:
                        self._move(typed)
                        return True
                    except IllegalActionError as error:
                        print(f"Try again: {error}")

    def _undo(self) -> bool:
        """Take back a person's last step, and whatever agents have done since."""
        steps = [step for step, mover in enumerate(self.play.movers) if self._seats[mover] == HUMAN]
        if steps:
            self.play = self.play.rewound(steps[-1])
        return bool(steps)
