"""Game records: versioned JSON Lines, one whole game to a line.

A record is data from anywhere, so reading one opens no other file and loads no agent.
"""

import contextlib
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from omega_env._utils.errors import IllegalActionError, InputError, whole_number
from omega_env._utils.text import counted, printable, shortened
from omega_env.core import flow
from omega_env.core.dice import checked_rolls
from omega_env.core.game import Game
from omega_env.core.position import Position, action_number
from omega_env.games import make_game, self_contained
from omega_env.records.lines import (
    FORMAT_VERSION,
    UNDECODED,
    Line,
    holds_settings,
    lines_of_bytes,
    lines_of_file,
)
from omega_env.render.stepper import to_stepper

MAX_INDEX = 10**18 - 1


@dataclass(frozen=True, repr=False)
class GameRecord:
    """One game, finished or not. In a notebook it shows as a board that can be stepped through.

    Attributes:
        game: The game and its options.
        agents: A name for each player.
        moves: Every action, in order.
        rolls: With dice, every roll in order, the opening ones included.
        forfeit: Why the player to move after the last move gave up the game, if one did.
        opening: How many of the first moves were random, not chosen by the agents.
        index: The game's place in its arena's schedule, from 0.
        authors: If a seat changed hands, the name of whoever made each move.
    """

    game: Game
    agents: tuple[str, ...]
    moves: tuple[int, ...]
    rolls: tuple[int, ...] = ()
    forfeit: str | None = None
    opening: int = 0
    index: int | None = None
    authors: tuple[str, ...] = ()

    def positions(self) -> list[Position]:
        """The position after the opening rolls, then after each move and the rolls after it.

        A forfeit shows in the last one.
        """
        return [position.copy() for position in self._walk()]

    def final_position(self) -> Position:
        """The last of `positions`."""
        *_, position = self._walk()
        return position

    def to_line(self) -> str:
        """This game as one line of a record file, with its line end."""
        fields: dict[str, Any] = {
            "version": FORMAT_VERSION,
            **stored_game(self.game),
            "agents": self.agents,
            **_result(self.final_position()),
            "moves": [self.game.action_names[move] for move in self.moves],
            "rolls": [int(face) for face in self.rolls] or None,
            "forfeit": self.forfeit,
            "opening": self.opening or None,
            "authors": self.authors or None,
            "index": self.index,
        }
        kept = {key: value for key, value in fields.items() if value is not None or key == "winner"}
        return json.dumps(kept, separators=(",", ":")) + "\n"

    def __repr__(self) -> str:
        words = printable(" v ".join(self.agents))
        with contextlib.suppress(InputError):  # one that was made by hand may break the rules
            words = describe_record(self)
        return f"<GameRecord of {counted(len(self.moves), 'step')}: {shortened(words)}>"

    def _repr_html_(self) -> str:
        names = [self.game.action_names[move] for move in self.moves]
        moves = [f"{name} (random)" for name in names[: self.opening]] + names[self.opening :]
        return to_stepper([one.scene() for one in self._walk()], moves, describe_record(self))

    def _walk(self) -> Iterator[Position]:
        """One position, changed in place, at each of the points that `positions` lists."""
        position = Position(self.game)
        faces = list(self.rolls)[::-1]

        def roll_while_due() -> None:
            while faces and position.needs_roll:
                position.roll(faces.pop())

        roll_while_due()
        for number, move in enumerate(self.moves, 1):
            yield position
            try:
                position.play(move, roll=False)
            except IllegalActionError as error:
                raise IllegalActionError(f"move {number}: {error}") from None
            roll_while_due()
        if faces:
            raise InputError(f"{len(faces)} of the rolls are left over after the last move")
        if self.forfeit is not None:
            if position.is_over or position.needs_roll:
                raise InputError("it ends in a forfeit, but nobody is to move after the last move")
            flow.forfeit(self.game, position.row)
        yield position


def describe_record(record: GameRecord) -> str:
    """Who played, and how it ended."""
    game, final = record.game, record.final_position()
    seats = (f"{name} ({game.title_of(final.row, at)})" for at, name in enumerate(record.agents))
    verdict = game.verdict(final.row) if final.is_over else "Unfinished"
    detail = "-".join(map(str, final.scores())) if record.forfeit is None else record.forfeit
    return printable(f"{' v '.join(seats)}. {verdict}: {detail}")


def stored_game(game: Game) -> dict[str, Any]:
    """The fields that name a game. Version 0, the usual one, goes without saying."""
    version = {"game_version": game.version} if game.version else {}
    return {"game": game.name, **version, "options": game.options}


def iter_records(path: str | os.PathLike[str]) -> Iterator[GameRecord]:
    """The games in a record file, one at a time. A damaged line raises InputError when reached."""
    return (record for _, record in RecordParser().games_in(lines_of_file(path)))


def read_records(path: str | os.PathLike[str]) -> list[GameRecord]:
    """All that `iter_records` gives, as a list."""
    return list(iter_records(path))


def parse_records(text: str, source: str) -> list[GameRecord]:
    """The games in a record's text, each checked against the rules. Errors name `source`."""
    lines = lines_of_bytes(text.encode(errors="replace"), source)
    return [record for _, record in RecordParser().games_in(lines)]


class RecordParser:
    """Turns lines into games. A `known` game is recognised even if it is not registered."""

    def __init__(self, known: Game | None = None) -> None:
        self._games = {repr((known.name, known.version, known.options)): known} if known else {}

    def games_in(self, lines: Iterable[Line]) -> Iterator[tuple[Line, GameRecord]]:
        for line in lines:
            if not holds_settings(fields := line.fields()):
                yield line, self.checked(line, fields)

    def checked(self, line: Line, fields: dict[str, Any] | None = None) -> GameRecord:
        fields = fields or line.fields()
        try:
            record = self.unchecked(fields)
            if UNDECODED in line.text and UNDECODED in "".join(record.agents + record.authors):
                raise InputError("a name has a letter in another encoding")
            _check_result(fields, record.final_position())
        except InputError as error:
            raise line.error(error) from None
        return record

    def unchecked(self, fields: dict[str, Any]) -> GameRecord:
        """The moves are not played, so this is for a line that has been checked before."""
        game = self._game_from(fields)
        moves = _moves_from(game, field_in(fields, "moves", list))
        forfeit, index = fields.get("forfeit"), fields.get("index")
        return GameRecord(
            game,
            names_in(fields, "agents", game.players, "player"),
            moves,
            tuple(checked_rolls(field_in(fields, "rolls", list, []), game.faces)),
            None if forfeit is None else field_in(fields, "forfeit", str),
            whole_number("opening", field_in(fields, "opening", int, 0), 0, len(moves)),
            None if index is None else whole_number("index", index, 0, MAX_INDEX),
            names_in(fields, "authors", len(moves), "move") if fields.get("authors") else (),
        )

    def _game_from(self, fields: dict[str, Any]) -> Game:
        name, options = field_in(fields, "game", str), field_in(fields, "options", dict, {})
        version = field_in(fields, "game_version", int, 0)
        key = repr((name, version, options))
        if key not in self._games:
            self._games[key] = make_game(name, **self_contained(options) | {"version": version})
        return self._games[key]


def _check_result(fields: dict[str, Any], final: Position) -> None:
    for key, value in {"scores": None, "winner": None, **_result(final)}.items():
        if fields.get(key, value) != value:
            stated, found = json.dumps(fields[key])[:100], json.dumps(value)
            raise InputError(f"it gives {key!r} as {stated}, but its moves lead to {found}")


def field_in(fields: dict[str, Any], key: str, kind: type, default: Any = None) -> Any:
    value = default if fields.get(key) is None else fields[key]
    if value is None:
        raise InputError(f"{key!r} is missing")
    if not isinstance(value, kind):
        wanted = {str: "text", int: "a whole number", list: "a list", dict: "an object"}[kind]
        raise InputError(f"{key!r} must be {wanted}")
    return value


def names_in(fields: dict[str, Any], key: str, count: int, each: str) -> tuple[str, ...]:
    names = field_in(fields, key, list)
    if len(names) != count or not all(isinstance(name, str) for name in names):
        raise InputError(f"{key!r} must hold {count} names, one for each {each}")
    return tuple(names)


def _moves_from(game: Game, moves: list[Any]) -> tuple[int, ...]:
    actions = []
    for number, move in enumerate(moves, 1):
        try:
            actions.append(action_number(game, move))
        except IllegalActionError as error:
            raise InputError(f"move {number}: {error}") from None
    return tuple(actions)


def _result(position: Position) -> dict[str, Any]:
    """Written for other programs' sake, and checked on reading."""
    return {"scores": position.scores(), "winner": position.winner} if position.is_over else {}
