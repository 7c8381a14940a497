"""Reading what the page sends, none of which is trusted."""

import functools
import json
from typing import TypeVar

from omega_env.core.game import Game
from omega_env.errors import InputError, whole_number
from omega_env.games import make_game
from omega_env.games.stored_options import self_contained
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

    @property
    def opening(self) -> int:
        """How many of the first moves were an arena's random opening."""
        return whole_number("opening", self._fields.get("opening", 0), 0, len(self.play.moves))


@functools.lru_cache(maxsize=32)
def _game(name: str, options: str) -> Game:
    """The options are JSON, which unlike a tuple tells 1 from 1.0 and from true in a cache."""
    return make_game(name, **json.loads(options))
