"""A game that people are playing, in which taking moves back does not roll the dice anew."""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from omega_env._utils.errors import IllegalActionError
from omega_env.core.dice import Dice, checked_rolls
from omega_env.core.game import Game
from omega_env.core.position import Action, Position, action_number
from omega_env.records.game_record import GameRecord

HUMAN = "human"


class Event(NamedTuple):
    """Something that the board does not show, such as a skipped turn."""

    step: int  # how many moves had been made by then
    sentence: str
    player: int | None = None  # if this tells what a player did with a roll


class Playthrough:
    """The game after `moves`. It uses up `rolls` first, and adds to them as more fall due."""

    def __init__(
        self,
        game: Game,
        moves: Iterable[Action] = (),
        rolls: Iterable[int] = (),
        seed: int | None = None,
    ) -> None:
        self.game = game
        self.position = Position(game)
        self.moves: list[int] = []
        self.movers: list[int] = []
        #: Every roll made so far, including any that were made after moves since taken back.
        self.rolls = checked_rolls(rolls, game.faces)
        self.events: list[Event] = []
        self._this_turn: list[tuple[str, str]] = []  # what was done since the roll, and where
        self._used = 0
        self._seed = seed
        self._dice = Dice(seed)
        self._roll_while_due()
        for move in moves:
            self.play(move)

    def play(self, action: Action) -> None:
        before, number = self.position.copy(), action_number(self.game, action)
        try:
            self.position.play(number, roll=False)
        except IllegalActionError as error:  # a person knows a cell by its name alone
            raise IllegalActionError(str(error).replace(f" (action {number})", "")) from None
        self.moves.append(number)
        self.movers.append(before.player)
        self._tell(self.game.commentary.move(before, number))
        if self._used:
            self._add_to_turn(before, number)
        self._roll_while_due()

    def rewound(self, moves: int) -> "Playthrough":
        """This game with only its first `moves` moves, and the same rolls to come."""
        return Playthrough(self.game, self.moves[:moves], self.rolls, self._seed)

    def record(self, agents: Sequence[str], forfeit: str | None = None) -> GameRecord:
        rolls = tuple(self.rolls[: self._used])
        return GameRecord(self.game, tuple(agents), tuple(self.moves), rolls, forfeit)

    def _add_to_turn(self, before: Position, action: int) -> None:
        verb = "played"
        if action < self.game.cells and before.board[action]:
            verb = "replaced" if self.position.board[action] else "removed"
        self._this_turn.append((verb, self.game.action_names[action]))
        if self.position.needs_roll:
            deeds = " and ".join(
                f"{verb} {', '.join(cell for _, cell in steps)}"
                for verb, steps in itertools.groupby(self._this_turn, lambda step: step[0])
            )
            mover = self.game.title_of(before.row, before.player)
            sentence = f"{mover} rolled {self.rolls[self._used - 1]} and {deeds}."
            self.events.append(Event(len(self.moves), sentence, before.player))
            self._this_turn = []

    def _roll_while_due(self) -> None:
        while self.position.needs_roll:
            # Drawn even if it is not needed, so that a seed always gives the same nth roll.
            fresh = self.position.copy().roll(dice=self._dice)
            if self._used == len(self.rolls):
                self.rolls.append(fresh)
            before = self.position.copy()
            face = self.position.roll(self.rolls[self._used])
            self._used += 1
            if self.position.needs_roll or self.position.is_over:
                self._tell(self.game.commentary.roll(before, face, self.position))

    def _tell(self, sentence: str) -> None:
        if sentence:
            self.events.append(Event(len(self.moves), sentence))
