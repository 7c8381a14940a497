"""Game records: versioned JSON Lines, one whole game to a line.

A record is data from anywhere, so reading one opens no other file and loads no agent.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from omega_env.core import flow
from omega_env.core.dice import checked_rolls
from omega_env.core.game import Game
from omega_env.core.position import Position, action_number
from omega_env.errors import IllegalActionError, InputError, refuse_newer, whole_number
from omega_env.files import clean_text, read_text
from omega_env.games import make_game
from omega_env.games.stored_options import self_contained

__all__ = ["FORMAT_VERSION", "GameRecord", "numbered_games", "parse_records", "read_records"]

FORMAT_VERSION = 1
MAX_RECORD_BYTES = 512 * 1024 * 1024

#: A line with this key and no moves holds an arena's settings instead of a game.
ARENA_KEY = "arena"

_LINE_START = '{"version"'
_CUT_SHORT = "the last line is cut short; delete it, or let the arena finish with --resume"


@dataclass(frozen=True)
class GameRecord:
    """One game, finished or not."""

    game: Game
    agents: tuple[str, ...]  # by player
    moves: tuple[int, ...]
    rolls: tuple[int, ...] = ()  # every roll in order, the opening ones included
    forfeit: str | None = None  # why the player to move after the last move gave up the game
    opening: int = 0  # how many of the first moves were drawn by lot, not chosen by the agents
    index: int | None = None  # the game's place in its arena's schedule

    def positions(self) -> list[Position]:
        """The position after the opening rolls, then after each move and the rolls after it.

        A forfeit shows in the last one.
        """
        return [position.copy() for position in self._walk()]

    def final_position(self) -> Position:
        *_, position = self._walk()
        return position

    def to_line(self) -> str:
        """This game as one line of a record file, with its line end."""
        fields: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "game": self.game.name,
            "options": self.game.options,
            "agents": self.agents,
            **_result(self.final_position()),
            "moves": [self.game.action_names[move] for move in self.moves],
            "rolls": [int(face) for face in self.rolls] or None,
            "forfeit": self.forfeit,
            "opening": self.opening or None,
            "index": self.index,
        }
        kept = {key: value for key, value in fields.items() if value is not None or key == "winner"}
        return json.dumps(kept, separators=(",", ":")) + "\n"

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


def read_records(path: str | os.PathLike[str]) -> list[GameRecord]:
    """The games in a record file, each checked against the rules."""
    return parse_records(read_text(path, "record", MAX_RECORD_BYTES), os.fspath(path))


def parse_records(text: str, source: str) -> list[GameRecord]:
    """The games in a record's text, each checked against the rules. Errors name `source`."""
    return [record for _, record in records_by_line(text, source)]


def numbered_games(records: list[GameRecord]) -> dict[int, GameRecord]:
    """An arena's games go by its schedule, as in its reports, not by when they finished."""
    scheduled = {record.index + 1: record for record in records if record.index is not None}
    # A line that is merely repeated is one game, as it is to the arena.
    if set(scheduled.values()) == set(records):
        return dict(sorted(scheduled.items()))
    return dict(enumerate(records, 1))


def records_by_line(text: str, source: str) -> Iterator[tuple[int, GameRecord]]:
    """What `parse_records` gives, each game after the number of its line."""
    games: dict[str, Game] = {}
    for number, fields in record_lines(text, source):
        if ARENA_KEY not in fields or "moves" in fields:
            try:
                record = _record_from(fields, games)
            except InputError as error:
                raise InputError(f"{source}, line {number}: {error}") from None
            yield number, record


def record_lines(text: str, source: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """The number and the fields of each line that is not blank."""
    lines = clean_text(text).rstrip().splitlines()
    for number, line in enumerate(lines, 1):
        if line:
            try:
                fields = _fields_of(line)
            except InputError as error:
                cause = _CUT_SHORT if number == len(lines) and is_cut_short(line) else error
                raise InputError(f"{source}, line {number}: {cause}") from None
            yield number, fields


def is_cut_short(line: str) -> bool:
    """Whether this starts as the lines that we write do, and is not whole."""
    if not _LINE_START.startswith(line[: len(_LINE_START)]):
        return False
    try:
        json.JSONDecoder().raw_decode(line)
    except (ValueError, RecursionError):
        return True
    return False


def _fields_of(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InputError("this is not one whole JSON object, as each line of a record must be")
    if "version" not in fields:
        raise InputError("this is not a game record: it has no 'version'")
    version = whole_number("version", fields["version"], 1)
    refuse_newer("the record has format version", version, FORMAT_VERSION)
    return fields


def _record_from(fields: dict[str, Any], games: dict[str, Game]) -> GameRecord:
    game = _game_from(_field(fields, "game", str), _field(fields, "options", dict, {}), games)
    agents = _field(fields, "agents", list)
    if len(agents) != game.players or not all(isinstance(name, str) for name in agents):
        raise InputError(f"'agents' must hold {game.players} names, one for each player")
    moves = _moves_from(game, _field(fields, "moves", list))
    forfeit, index = fields.get("forfeit"), fields.get("index")
    record = GameRecord(
        game,
        tuple(agents),
        moves,
        tuple(checked_rolls(_field(fields, "rolls", list, []), game.faces)),
        None if forfeit is None else _field(fields, "forfeit", str),
        whole_number("opening", _field(fields, "opening", int, 0), 0, len(moves)),
        None if index is None else whole_number("index", index, 0),
    )
    true = {"scores": None, "winner": None, **_result(record.final_position())}
    for key, value in true.items():
        if fields.get(key, value) != value:
            stated, found = json.dumps(fields[key])[:100], json.dumps(value)
            raise InputError(f"it gives {key!r} as {stated}, but its moves lead to {found}")
    return record


def _field(fields: dict[str, Any], key: str, kind: type, default: Any = None) -> Any:
    value = default if fields.get(key) is None else fields[key]
    if value is None:
        raise InputError(f"{key!r} is missing")
    if not isinstance(value, kind):
        wanted = {str: "text", int: "a whole number", list: "a list", dict: "an object"}[kind]
        raise InputError(f"{key!r} must be {wanted}")
    return value


def _game_from(name: str, options: dict[str, Any], made: dict[str, Game]) -> Game:
    key = repr((name, options))
    if key not in made:
        made[key] = make_game(name, **self_contained(options))
    return made[key]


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
