"""Many positions of one game, read as arrays."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike

from omega_env._utils.arrays import Array, Flags, Ints, Mask, Planes, Rows
from omega_env._utils.errors import InputError, as_array, true_or_false
from omega_env.batching.stepping import MARGIN, SHAPED, returns_of
from omega_env.core import flow
from omega_env.core import row as slots
from omega_env.core.game import Game
from omega_env.core.painting import painted
from omega_env.core.position import Position, trusted_position


class Positions(Sequence[Position]):
    """A read-only sequence of `N` positions of one game, which also reads as arrays.

    Registered rewards and planes receive one. Every array and `Position` that it gives is a
    copy. Index it with a number for a `Position`, or with a slice or an array for `Positions`.
    """

    __slots__ = ("_game", "_rows")

    def __init__(self, positions: Iterable[Position]) -> None:
        given = list(positions) if isinstance(positions, Iterable) else []
        if not given or not all(isinstance(one, Position) for one in given):
            raise InputError(f"expected a list of one or more positions, not {positions!r}")
        if any(one.game != given[0].game for one in given):
            raise InputError("positions in one batch must share a game and its options")
        self._game = given[0].game
        self._rows: Rows = self._game.checked_rows([one.row for one in given])

    @property
    def game(self) -> Game:
        """The game that all of them belong to."""
        return self._game

    @property
    def boards(self) -> Planes:
        """(N, cells): each cell's colour, where 0 is empty and 1 is the first colour."""
        return self._rows[:, slots.BOARD : slots.BOARD + self._game.cells].astype(np.int8)

    @property
    def players(self) -> Ints:
        """(N,): who moves or rolls next. It means nothing where the game is over."""
        return self._rows[:, slots.PLAYER].astype(np.int64)

    @property
    def colours(self) -> Ints:
        """(N, players): the value in `boards` of each player's stones."""
        players = self._game.players
        colours: Ints = 1 + (np.arange(players) - self._rows[:, slots.FIRST_OWNER, None]) % players
        return colours

    @property
    def winners(self) -> Ints:
        """(N,): the winning player, or -1 where the game is unfinished, truncated or drawn."""
        return self._rows[:, slots.WINNER].astype(np.int64)

    @property
    def is_over(self) -> Flags:
        """(N,): whether the game has ended, in any way."""
        return self._rows[:, slots.STATUS] >= slots.FINISHED

    @property
    def is_truncated(self) -> Flags:
        """(N,): whether the game was stopped at the turn limit."""
        return np.equal(self._rows[:, slots.STATUS], slots.TRUNCATED)

    @property
    def needs_roll(self) -> Flags:
        """(N,): whether a roll is due before anyone moves."""
        return np.equal(self._rows[:, slots.STATUS], slots.TO_ROLL)

    def scores(self) -> Array:
        """(N, players): exact scores, as int64, or as Python's integers if one passes 2^63."""
        by_colour = [self._game.colour_scores(row) for row in self._rows]
        try:
            scores: Array = np.array(by_colour, np.int64)
        except OverflowError:
            scores = np.array(by_colour, object)
        return np.take_along_axis(scores.reshape(-1, self._game.players), self.colours - 1, axis=1)

    def margins(self) -> Array:
        """(N, players): each lead, as `reward="margin"` counts it. It is faster than `scores`."""
        return returns_of(self._game, self._rows, MARGIN + SHAPED)

    def action_masks(self) -> Mask:
        """(N, actions): 1 for each legal action."""
        return flow.masks_of(self._game.rules, self._rows, self._game.actions)

    def observations(self, features: bool = False, players: ArrayLike | None = None) -> Planes:
        """(N, height, width, planes): the int8 planes for `players`, or else for the movers."""
        observers = self.players if players is None else checked_players(self, players)
        return painted(self._game, self._rows, observers, true_or_false("features", features))

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int | np.integer[Any]) -> Position: ...

    @overload
    def __getitem__(self, index: slice | Array | list[int]) -> "Positions": ...

    def __getitem__(self, index: Any) -> "Position | Positions":
        if isinstance(index, SupportsIndex) and not np.ndim(index):  # type: ignore[arg-type]
            return trusted_position(self._game, self._rows[int(index)].copy())
        games = np.arange(len(self))[index].reshape(-1)
        return positions_of(self._game, self._rows[games])

    def __iter__(self) -> Iterator[Position]:
        return (trusted_position(self._game, row.copy()) for row in self._rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self._game, self._rows)

    def __repr__(self) -> str:
        return f"<{len(self)} positions of {self._game!r}>"


def positions_of(game: Game, rows: Rows) -> Positions:
    """A view of rows that this package made itself, which are neither checked nor copied."""
    positions = Positions.__new__(Positions)
    positions._game, positions._rows = game, rows
    return positions


def rows_of(positions: Positions) -> Rows:
    return positions._rows


def checked_players(positions: Positions, players: ArrayLike) -> Ints:
    given, count = as_array("players", players), positions.game.players
    fits = given.shape in ((), (len(positions),)) and given.dtype.kind in "iu"
    if not fits or np.any((given < 0) | (given >= count)):
        raise InputError(
            f"players must be one number from 0 to {count - 1}, "
            f"or one for each of {len(positions)} positions"
        )
    return np.full(len(positions), given, np.int64)


def _rebuild(game: Game, rows: Rows) -> Positions:
    return positions_of(game, rows.copy())
