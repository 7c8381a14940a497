"""One position of one game, from its row, its moves or a diagram."""

import functools
import hashlib
import operator
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, Self, SupportsIndex

import numpy as np

from omega_env._utils.arrays import Array, Mask, Planes, Row, Stream
from omega_env._utils.errors import IllegalActionError, InputError, true_or_false, whole_number
from omega_env._utils.files import MAX_TEXT_BYTES, clean_text
from omega_env.core import flow
from omega_env.core.dice import Dice, checked_rolls
from omega_env.core.game import Game
from omega_env.core.grid import ROW_LETTERS
from omega_env.core.painting import painted
from omega_env.core.row import BOARD, FINISHED, NOBODY, PLAYER, STATUS, TO_ROLL, TRUNCATED, WINNER
from omega_env.render.scene import Scene
from omega_env.render.svg import to_svg
from omega_env.render.text import EMPTY, format_diagram

Action = SupportsIndex | str

_TERMINAL_STYLE = re.compile(r"\x1b\[[0-9;]*m")
_UNUSED_DICE = np.zeros(1, np.uint64)


def action_number(game: Game, action: Action | None) -> int:
    """An action given as a name or as any kind of integer, which may still be out of range."""
    if isinstance(action, str):
        return game.action_number(action)
    try:
        if action is None or isinstance(action, bool):
            raise TypeError
        number = operator.index(action)
    except TypeError:
        raise IllegalActionError(
            f"an action must be a whole number or a cell's name, not {action!r}"
        ) from None
    return max(-(2**62), min(number, 2**62))  # compiled code takes 64 bits


@functools.lru_cache(maxsize=64)
def _key_of(game: Game) -> bytes:
    described = repr((game.versioned_name, sorted(game.options.items())))
    return hashlib.sha256(described.encode()).digest()[:8]


def _checked_game(game: object) -> Game:
    if not isinstance(game, Game):
        raise InputError(f"a position needs a game, as from make_game('omega'), not {game!r}")
    return game


def _stream_of(dice: Dice | None) -> Stream:
    if not isinstance(dice, Dice | None):
        raise InputError(f"dice must be an omega_env.Dice, as Dice(seed=0), not {dice!r}")
    return (dice or Dice()).stream


class Position:
    """The board, and whose step it is. It holds no dice, so it cannot reveal future rolls.

    `row` is the whole position as int16 values, laid out as in `omega_env.core.row`. One that is
    given is checked but not copied. By default, it is the start of the `game`.
    """

    __slots__ = ("game", "row")
    game: Game
    row: Row

    def __init__(self, game: Game, row: Row | None = None) -> None:
        _set_game(self, _checked_game(game))
        _set_row(self, game.checked_row(game.start() if row is None else row))

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "row":
            value = self.game.checked_row(value)
        elif name == "game":
            _checked_game(value).checked_row(self.row)
        object.__setattr__(self, name, value)

    @classmethod
    def from_moves(cls, game: Game, moves: Iterable[Action], rolls: Iterable[int] = ()) -> Self:
        """The position after these moves; `rolls` are used in order whenever one is due."""
        position, unused = cls(game).follow(moves, rolls)
        if unused:
            raise InputError(f"{len(unused)} of the rolls are left over after the last move")
        return position

    @classmethod
    def from_diagram(cls, game: Game, diagram: str, **turn: Any) -> Self:
        """The position that a text diagram shows; `turn` is described on the game's page."""
        position = cls(game)
        position.row = game.arrange(_parse_diagram(game, diagram), **turn)
        return position

    @property
    def board(self) -> np.ndarray[Any, np.dtype[np.int8]]:
        """A new array with each cell's colour: 0 empty, 1 the first colour, and so on."""
        return self.row[BOARD : BOARD + self.game.cells].astype(np.int8)

    @property
    def player(self) -> int:
        """Who moves or rolls next. It means nothing once the game is over."""
        return int(self.row[PLAYER])

    @property
    def is_over(self) -> bool:
        """Whether the game has finished, been truncated or been forfeited."""
        return bool(self.row[STATUS] >= FINISHED)

    @property
    def is_truncated(self) -> bool:
        """Whether the game was stopped at its turn limit."""
        return bool(self.row[STATUS] == TRUNCATED)

    @property
    def needs_roll(self) -> bool:
        """Whether a roll is due before anyone can move."""
        return bool(self.row[STATUS] == TO_ROLL)

    @property
    def winner(self) -> int | None:
        """The winning player; None if the game is unfinished, truncated or drawn."""
        return None if self.row[WINNER] == NOBODY else int(self.row[WINNER])

    def colour_of(self, player: int) -> int:
        """The value on `board` of this player's stones."""
        return self.game.colour_of(self.row, whole_number("player", player, -self.game.players))

    def scores(self) -> list[int]:
        """Each player's exact score."""
        game, row = self.game, self.row
        by_colour = game.colour_scores(row)
        return [by_colour[game.colour_of(row, player) - 1] for player in range(game.players)]

    def observation(self, features: bool = False, player: int | None = None) -> Planes:
        """The int8 planes (H, W, C) that the environments give `player`, by default the mover."""
        game, rows = self.game, self.game.checked_row(self.row)[None]
        seen_by = self.player if player is None else player
        observers = np.array([whole_number("player", seen_by, 0, game.players - 1)], np.int64)
        planes: Planes = painted(game, rows, observers, true_or_false("features", features))[0]
        return planes

    def action_mask(self) -> Mask:
        """A new int8 array with 1 for each legal action. It is all 0 if nobody is to move."""
        mask = np.empty(self.game.actions, np.int8)
        flow.mask_of(self.game.rules, self.row, mask)
        return mask

    def legal_actions(self) -> list[int]:
        """The numbers of the legal actions, in order."""
        actions: list[int] = np.flatnonzero(self.action_mask()).tolist()
        return actions

    def play(self, action: Action, *, roll: bool = True, dice: Dice | None = None) -> Self:
        """Take one step, in place, and make any rolls that fall due after it.

        The rolls come from `dice`, or else from fresh entropy. With `roll=False` they are left
        to the caller: see `needs_roll` and `roll`.
        """
        number = action_number(self.game, action)
        if dice is not None:
            _stream_of(dice)  # refuse before the step changes anything
        status = flow.try_checked_step(self.game.rules, self.row, number)
        if status == flow.INVALID:
            raise InputError("this position's row was written to, and is no longer legal")
        if status == flow.ILLEGAL:
            raise self.refusal(number)
        while status == TO_ROLL and roll:
            flow.roll_once(self.game.rules, self.row, 0, _stream_of(dice))
            status = self.row[STATUS]
        return self

    def roll(self, face: int | None = None, *, dice: Dice | None = None) -> int:
        """Make the one roll that is due, as `face` or at random, and return it."""
        if not self.needs_roll:
            raise IllegalActionError("no roll is due")
        self.game.checked_row(self.row)
        if face is None:
            return flow.roll_once(self.game.rules, self.row, 0, _stream_of(dice))
        [checked] = checked_rolls([face], self.game.faces)
        return flow.roll_once(self.game.rules, self.row, checked, _UNUSED_DICE)

    def follow(self, moves: Iterable[Action], rolls: Iterable[int] = ()) -> tuple[Self, list[int]]:
        """A copy after these moves and the rolls due around them, and the rolls left over."""
        if not isinstance(moves, Iterable):
            raise InputError(f"moves must be a list of cells, not {moves!r}")
        position = self.copy()
        faces = checked_rolls(rolls, self.game.faces)[::-1]
        if isinstance(moves, str):
            words = clean_text(moves).replace(",", " ").split()
            moves = [int(word) if word.isdecimal() else word for word in words]
        for number, move in enumerate(moves, 1):
            position._roll_from(faces)
            try:
                position.play(move, roll=False)
            except IllegalActionError as error:
                raise IllegalActionError(f"move {number}: {error}") from None
        position._roll_from(faces)
        return position, faces[::-1]

    def _roll_from(self, faces: list[int]) -> None:
        while faces and self.needs_roll:
            self.roll(faces.pop())

    def refusal(self, action: int) -> IllegalActionError:
        """The error for an action that is not legal here."""
        action = action_number(self.game, action)
        if not 0 <= action < self.game.actions:
            return IllegalActionError(
                f"action {action} is out of range; actions run from 0 to {self.game.actions - 1}"
            )
        if self.is_over:
            reason = "the game is over"
        elif self.needs_roll:
            reason = "a roll is due first"
        else:
            reason = self.game.illegal_reason(self.row, action)
        return IllegalActionError(
            f"cannot play {self.game.action_names[action]} (action {action}): {reason}"
        )

    def copy(self) -> Self:
        """A position that can be played on without changing this one."""
        make: Any = trusted_position if type(self) is Position else type(self)
        twin: Self = make(self.game, self.row.copy())
        return twin

    __copy__ = copy

    def __reduce__(self) -> tuple[Any, ...]:
        # A list, because Ray and others unpickle arrays as read-only.
        return _rebuild, (type(self), self.game, self.row.tolist())

    def __eq__(self, other: object) -> bool:
        """Equal positions have the same future, however they were reached."""
        if not isinstance(other, Position):
            return NotImplemented
        return self.game == other.game and np.array_equal(self.row[PLAYER:], other.row[PLAYER:])

    def key(self) -> bytes:
        """Bytes that are equal just when two positions are, in any process. It has no hash."""
        return _key_of(self.game) + self.row[PLAYER : BOARD + self.game.cells].tobytes()

    def scene(self) -> Scene:
        """What a picture of this position shows; see `omega_env.render`."""
        return self.game.scene(self.row)

    def __str__(self) -> str:
        return format_diagram(self.scene())

    def __repr__(self) -> str:
        return f"<Position of {self.game!r}: {self.scene().status}>"

    def _repr_svg_(self) -> str:
        return to_svg(self.scene())


_set_game, _set_row = (vars(Position)[name].__set__ for name in ("game", "row"))


def trusted_position(game: Game, row: Row) -> Position:
    """A position on a row that compiled code has made, which needs no check."""
    position = object.__new__(Position)
    _set_game(position, game)
    _set_row(position, row)
    return position


def _rebuild(kind: type[Position], game: Game, row: list[int]) -> Position:
    return kind(game, np.array(row, np.int16))


def _parse_diagram(game: Game, text: str) -> Array:
    """Colours by cell. Case, spacing, coordinates and anything after the board are ignored."""
    if not isinstance(text, str) or len(text) > MAX_TEXT_BYTES:
        raise InputError(f"a diagram must be text of at most {MAX_TEXT_BYTES:,} characters")
    symbols = [EMPTY, *(colour.symbol for colour in game.colours)]
    plain = clean_text(_TERMINAL_STYLE.sub("", text)).upper()
    numbered = enumerate((re.sub(r"[\s\d]", "", line) for line in plain.splitlines()), 1)
    lengths = Counter(ROW_LETTERS[row] for row, _ in game.grid.cells)
    bare_letters = set(ROW_LETTERS[: game.grid.shape[0]]) - set(lengths)  # of rows without cells
    lines = ((number, marks) for number, marks in numbered if marks)

    board: list[int] = []
    # The first row decides, because a later row's letter may also be a colour's symbol.
    has_letters = None
    for letter, length in lengths.items():
        number, marks = next(lines, (0, ""))
        while has_letters and marks.lower() in bare_letters:
            number, marks = next(lines, (0, ""))
        if not marks:
            raise InputError(f"the diagram ends before row {letter}")
        if has_letters is None:
            has_letters = marks[0] == letter.upper() and marks[0] not in symbols
        if has_letters:
            if marks[0] != letter.upper():
                raise InputError(f"diagram, line {number}: the row should start with {letter!r}")
            marks = marks[1:]
        if len(marks) != length:
            raise InputError(
                f"diagram, line {number}: row {letter} needs {length} cells, not {len(marks)}"
            )
        if strange := [mark for mark in marks if mark not in symbols]:
            raise InputError(
                f"diagram, line {number}: {strange[0]!r} is not one of {' '.join(symbols)}"
            )
        board += [symbols.index(mark) for mark in marks]
    number, marks = next(lines, (0, ""))
    if marks and set(marks[1:]) <= set(symbols):
        raise InputError(f"diagram, line {number}: the board has no more rows")
    return np.array(board)
