"""`omega play --terminal`: a game played by typing cell names."""

import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from omega_env.core.game import Game
from omega_env.errors import IllegalActionError, InputError
from omega_env.files import clean_text, is_utf16, read_text
from omega_env.records.game_record import ARENA_KEY, MAX_RECORD_BYTES, record_lines
from omega_env.render import to_text
from omega_env.web.playthrough import Playthrough
from omega_env.web.roster import DEFAULT_AGENT, HUMAN, Roster


def play_in_terminal(
    game: Game, seats: Sequence[str], roster: Roster, seed: int | None, save: Path | None
) -> None:
    table = _Table(Playthrough(game, seed=seed), seats, roster)
    if save:
        _check_appendable(save)  # first, so that a bad path costs nobody a game
    if isinstance(sys.stdin, io.TextIOWrapper):
        # Rubbing out an accented letter can leave half of it in the line.
        sys.stdin.reconfigure(errors="ignore")
    try:
        table.run()
    finally:
        if save and table.play.moves:
            _append(save, table.play.record(seats).to_line())
            print(f"Saved the game in {save}")


class _Table:
    def __init__(self, play: Playthrough, seats: Sequence[str], roster: Roster) -> None:
        self.play = play
        self._seats = seats
        self._roster = roster
        self._names = play.game.action_names

    def run(self) -> None:
        print(", ".join(f"player_{seat} is {name}" for seat, name in enumerate(self._seats)))
        if HUMAN in self._seats:
            print(self._help())
        while True:
            if self.play.idle_rolls:
                print(f"Rolls with no move: {', '.join(self.play.idle_rolls)}")
            position = self.play.position
            if position.is_over:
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
        example = self._names[self.play.game.cells // 2]
        words = [*self._names[self.play.game.cells :], "hint", "undo", "help", "quit"]
        return f"Type a cell, such as {example}, or one of: {', '.join(words)}"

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
                    hint = self._roster.act(DEFAULT_AGENT, self.play.position, len(self.play.moves))
                    print(f"{DEFAULT_AGENT} would play {self._names[hint]}")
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


def _check_appendable(path: Path) -> None:
    """A game added to anything but a whole record of loose games would spoil both."""
    try:
        if not path.exists():
            path.touch(exist_ok=False)
            path.unlink()
            return
        with path.open("r+b") as file:
            start = file.read(2)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    if is_utf16(start):
        raise InputError(f"cannot add a game to {path}: it is in UTF-16; save it as UTF-8")
    try:
        lines = list(record_lines(read_text(path, "record", MAX_RECORD_BYTES), str(path)))
    except InputError as error:
        raise InputError(f"cannot add a game: {error}") from error
    if any(ARENA_KEY in fields for _, fields in lines):
        raise InputError(f"cannot add a game to {path}: it is an arena's record")


def _append(path: Path, line: str) -> None:
    with path.open("a+b") as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # an editor may have dropped the last line end
                line = "\n" + line
        file.write(line.encode())
