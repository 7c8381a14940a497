"""The Python side of a game: its options, board, notation and picture."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from omega_env.arrays import Array, Ints, Row
from omega_env.core.grid import Grid, Matrix
from omega_env.core.layout import Layout
from omega_env.core.row import (
    BOARD,
    FIRST_OWNER,
    FORFEITED,
    MAX_ACTIONS,
    MAX_FACTS,
    MAX_PLAYERS,
    NOBODY,
    OFF_BOARD,
    PLAYER,
    RECENT,
    STATUS,
    TRUNCATED,
    WINNER,
    row_length,
)
from omega_env.drawing.scene import Cell, Colour, Scene
from omega_env.errors import IllegalActionError, whole_number


@dataclass(frozen=True)
class Plane:
    name: str
    low: int = 0
    high: int = 1


@dataclass(frozen=True)
class SearchStyle:
    """How `mcts` weighs its sources of knowledge in one game."""

    exploration: float
    #: The larger, the sooner a move's own results outweigh its RAVE figure. None turns RAVE off.
    rave_bias: float | None
    heuristic_weight: float  # of the heuristic's ratings, fading as a move is visited


class Game(ABC):
    """One game with its options fixed. It never changes, and equal options make equal games."""

    name: ClassVar[str]
    title: ClassVar[str]
    version: ClassVar[int] = 0  # of the environments' observations and rewards
    faces: ClassVar[int] = 0
    search_style: ClassVar[SearchStyle]
    #: Whether every step fills a cell for good, so that few legal actions mean a near end.
    fills_up: ClassVar[bool] = False
    #: The values of each option that a menu should offer.
    menu: ClassVar[Mapping[str, tuple[Any, ...]]] = {}

    fact_planes: tuple[Plane, ...]
    feature_planes: tuple[Plane, ...]

    def __init__(
        self,
        layout: Layout,
        options: Mapping[str, Any],
        grid: Grid,
        colours: tuple[Colour, ...],
        matrices: Iterable[Matrix],
        extra_actions: tuple[str, ...] = (),
        **fields: Any,
    ) -> None:
        """`matrices` are the turns and flips of the grid that the rules cannot tell apart."""
        self._options = dict(options)
        self._matrices = tuple(matrices)
        self.grid = grid
        self.colours = colours
        # Compiled code keeps arrays of these greatest lengths on the stack.
        self.players = whole_number("the number of players", len(colours), 2, MAX_PLAYERS)
        self.cells = len(grid)
        self.action_names = (*grid.names, *extra_actions)
        self.actions = whole_number("the number of actions", len(self.action_names), 1, MAX_ACTIONS)
        self.rules = layout.record(
            players=self.players,
            cells=self.cells,
            actions=self.actions,
            squares=grid.squares,
            facts=whole_number("the number of fact planes", len(self.fact_planes), 0, MAX_FACTS),
            faces=self.faces,
            square_of=grid.square_of,
            **fields,
        )

    @property
    def options(self) -> dict[str, Any]:
        """Plain values that make this game again when passed to `make_game`."""
        return dict(self._options)

    @abstractmethod
    def start(self) -> Row:
        """The position before any move or roll."""

    @abstractmethod
    def arrange(self, board: Array, **turn: Any) -> Row:
        """The position with these colours by cell; `turn` says what the board cannot."""

    @abstractmethod
    def colour_scores(self, row: Row) -> list[int]: ...

    def illegal_reason(self, row: Row, action: int) -> str:
        """Why the mover may not take this action, which is within range."""
        return "the rules forbid it"

    def objection(self, row: Row, action: int) -> str:
        """The name of `illegal_reason` in release 0.1. A game may define either."""
        return self.illegal_reason(row, action)

    @abstractmethod
    def scene(self, row: Row) -> Scene: ...

    def margin(self, score: int, best_other: int) -> float:
        """A lead between exact scores, on the scale of the `margin` reward."""
        return float(score - best_other)

    def action_number(self, name: str) -> int:
        """The action with this name, whatever its case and spacing."""
        plain = "".join(name.split()).lower()
        if plain not in self.action_names:
            first, last = self.grid.names[0], self.grid.names[-1]
            raise IllegalActionError(f"no cell is called {name!r}; they run from {first} to {last}")
        return self.action_names.index(plain)

    @functools.cached_property
    def symmetries(self) -> Ints:
        """Row `k` holds where symmetry `k` sends each action. Row 0 is the identity."""
        cells = self.grid.symmetries(self._matrices)
        extras = np.tile(np.arange(self.cells, self.actions), (len(cells), 1))
        table = np.concatenate([cells, extras], axis=1)
        table.flags.writeable = False
        return table

    def transform_planes(self, planes: Array, symmetry: int) -> Array:
        """Observations of shape (..., H, W, C) as they look after a symmetry."""
        squares = self.grid.square_of
        source = np.arange(self.grid.squares)
        source[squares[self.symmetries[symmetry, : self.cells]]] = squares
        by_square = planes.reshape(*planes.shape[:-3], self.grid.squares, planes.shape[-1])
        return np.take(by_square, source, axis=-2).reshape(planes.shape)

    def transform_actions(self, values: Array, symmetry: int) -> Array:
        """Masks or policies of shape (..., A) as they look after a symmetry."""
        return np.take(values, np.argsort(self.symmetries[symmetry]), axis=-1)

    def row_with(self, board: Array | int = 0) -> Row:
        """A row with these cells, in which player 0 is to move and the game's slots are 0."""
        row = np.zeros(row_length(self.cells, self.grid.squares), np.int16)
        row[RECENT:PLAYER] = row[WINNER] = NOBODY
        row[BOARD:] = OFF_BOARD
        row[BOARD : BOARD + self.cells] = board
        row[BOARD + self.cells + 1 + self.grid.square_of] = board
        return row

    def colour_of(self, row: Row, player: int) -> int:
        return 1 + (player - int(row[FIRST_OWNER])) % self.players

    def owner_of(self, row: Row, colour: int) -> int:
        return (colour - 1 + int(row[FIRST_OWNER])) % self.players

    def title_of(self, row: Row, player: int) -> str:
        """A player as people name them: by colour."""
        return self.colours[self.colour_of(row, player) - 1].name.capitalize()

    def scene_cells(self, row: Row, places: Iterable[tuple[float, float]]) -> tuple[Cell, ...]:
        recent = row[RECENT:PLAYER].tolist()
        return tuple(
            Cell(x, y, self.grid.names[cell], int(row[BOARD + cell]), cell in recent)
            for cell, (x, y) in enumerate(places)
        )

    def verdict(self, row: Row) -> str:
        """How a game that is over ended."""
        if row[STATUS] == FORFEITED:
            return f"{self.title_of(row, int(row[PLAYER]))} forfeits"
        if row[STATUS] == TRUNCATED:
            return "Stopped at the turn limit"
        return "Draw" if row[WINNER] == NOBODY else f"{self.title_of(row, int(row[WINNER]))} wins"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self.name, self._options) == (
            other.name,
            other._options,
        )

    def __hash__(self) -> int:
        return hash((self.name, *self._options.items()))

    def __repr__(self) -> str:
        options = ", ".join(f"{key}={value!r}" for key, value in self._options.items())
        return f"{type(self).__name__}({options})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self), tuple(self._options.items()))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


@functools.lru_cache(maxsize=64)
def _rebuild(kind: type[Game], options: tuple[tuple[str, Any], ...]) -> Game:
    return kind(**dict(options))
