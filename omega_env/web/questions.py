"""Reading what the page sends, none of which is trusted."""

import dataclasses
import functools
import json
from typing import TypeVar

from omega_env._utils.errors import InputError, whole_number
from omega_env.core.game import Game
from omega_env.games import make_game
from omega_env.games.catalogue import self_contained
from omega_env.records.game_record import GameRecord
from omega_env.web.playthrough import Playthrough

T = TypeVar("T")

_KINDS: dict[type, str] = {str: "text", list: "a list", dict: "an object"}


class Question:
    """A JSON object that holds a game so far: `game`, `options`, `moves` and `rolls`."""

    def __init__(self, body: bytes, seed: int | None) -> None:
        try:
            self._fields = json.loads(body)
        except (ValueError, RecursionError):
            self._fields = None
        if not isinstance(self._fields, dict):
            raise InputError("the request must be one JSON object")
        options = self_contained(self.field("options", dict))
        game = _game(self.field("game", str), json.dumps(options))
        self.play = Playthrough(game, self.field("moves", list), self.field("rolls", list), seed)
        self.forfeit = None if self._fields.get("forfeit") is None else self.field("forfeit", str)
        self.position = self.play.position
        if self.forfeit is not None:
            self.position = self.play.record((), self.forfeit).final_position()

    def field(self, key: str, kind: type[T]) -> T:
        value = self._fields.get(key)
        if not isinstance(value, kind):
            raise InputError(f"the request's {key!r} must be {_KINDS[kind]}")
        return value

    def count(self, key: str, most: int | None = None) -> int:
        return whole_number(key, self._fields.get(key, 0), 0, most)

    def record(self) -> GameRecord:
        """The game, with its `agents`, the `authors` of its moves and its `opening`."""
        play = self.play
        agents = self._names("agents", play.game.players)
        authors = self._names("authors", len(play.moves)) if self._fields.get("authors") else ()
        record = play.record(agents, self.forfeit)
        return dataclasses.replace(
            record, opening=self.count("opening", len(play.moves)), authors=authors
        )

    def variations(self) -> list[GameRecord]:
        """Other lines of this game, each given as its `moves` and `rolls`."""
        game, lines = self.play.game, self.field("variations", list)
        if not all(isinstance(one, dict) and one.keys() >= {"moves", "rolls"} for one in lines):
            raise InputError("each of the request's 'variations' must have moves and rolls")
        plays = (Playthrough(game, line["moves"], line["rolls"]) for line in lines)
        return [play.record([""] * game.players) for play in plays]

    def _names(self, key: str, count: int) -> tuple[str, ...]:
        names = self.field(key, list)
        if len(names) != count or not all(isinstance(name, str) for name in names):
            raise InputError(f"the request's {key!r} must hold {count} names")
        return tuple(names)


@functools.lru_cache(maxsize=32)
def _game(name: str, options: str) -> Game:
    """The options are JSON, which unlike a tuple tells 1 from 1.0 and from true in a cache."""
    return make_game(name, **json.loads(options))
