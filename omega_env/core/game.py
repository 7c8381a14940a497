"""What describes a game: its layout, options, board, notation, picture and commentary."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from omega_env._utils.arrays import Array, Ints, Row, Rows
from omega_env._utils.errors import IllegalActionError, InputError, as_array, whole_number
from omega_env._utils.sealed import Sealed
from omega_env.core import flow
from omega_env.core import graph as graphs
from omega_env.core import row as slots
from omega_env.core.grid import ROW_LETTERS, Grid, Matrix, gather, shape_ending_in
from omega_env.core.row import MAX_ACTIONS, MAX_FACTS, MAX_PLAYERS, row_length
from omega_env.jit.dispatch import RecordLayout
from omega_env.render.scene import Cell, Colour, Label, Scene, Score

_WHITE_AND_BLACK = (Colour("white", "W", "#fafafa"), Colour("black", "B", "#1d1f23"))
_IDENTITY: Matrix = ((1, 0), (0, 1))
_INT16 = np.dtype(np.int16)
_COMMON_FIELDS = {
    "players": np.int64,
    "cells": np.int64,
    "actions": np.int64,
    "squares": np.int64,  # rows times columns of the grid that holds the cells
    "facts": np.int64,  # how many planes `describe` fills
    "faces": np.int64,  # of the die; 0 in a game without chance
    "square_of": (np.uint16, MAX_ACTIONS),
}


class Layout(RecordLayout):
    """One game's compiled half: its constants, and its versions of the functions in `interface`.

    Each of the `fields` is the NumPy type of one of the game's own constants, or a type and the
    largest shape of a table. Compiled code reads them as `rules.NAME`, beside `rules.players`,
    `cells`, `actions`, `squares`, `facts`, `faces` and `square_of`.
    """

    def __init__(self, game: str, **fields: Any) -> None:
        for name in fields.keys() & {*_COMMON_FIELDS, *flow.FIELDS, *graphs.FIELDS}:
            raise InputError(f"every layout already has the field {name!r}; choose another name")
        super().__init__(game, **_COMMON_FIELDS, **fields, **flow.FIELDS, **graphs.FIELDS)


@dataclass(frozen=True)
class Plane:
    """One plane of an observation: its name, and its least and greatest value within int8."""

    name: str
    low: int = 0
    high: int = 1


@dataclass(frozen=True)
class SearchStyle:
    """How `mcts` weighs its sources of knowledge in one game."""

    #: How much an action is favoured for being little tried.
    exploration: float
    #: The larger, the sooner a move's own results outweigh its RAVE figure. None turns RAVE off.
    rave_bias: float | None
    heuristic_weight: float  # of the heuristic's ratings, fading as a move is visited


class Rule(NamedTuple):
    """One entry of a rules card: a word or two, as "Scoring", and a plain sentence or two."""

    topic: str
    text: str


class Commentary:
    """The sentences with which `omega play` and the reports explain a game.

    These defaults suit any game. To say more, override some of them in a subclass, and make an
    instance of it your game's `commentary`. Each sentence is whole, with its full stop. `position`,
    `before`, `after` and `end` are each a `Position`.
    """

    #: What `Game.margin` measures, in words that can follow "A margin is".
    margin = "a player's lead in score over the best other player"

    def rules(self, game: "Game") -> list[Rule]:
        """The rules card for `game` with its options. An empty one is not shown."""
        return []

    def task(self, position: Any) -> str:
        """The heading over the board, with no full stop: who is to do what, or the result."""
        return str(position.scene().status)

    def result(self, end: Any) -> str:
        """Why the game that is over at `end` came out as it did. Forfeits are not asked about."""
        return ""

    def move(self, before: Any, action: int) -> str:
        """What `action` does in `before`, if the board would not show it, and otherwise ""."""
        return ""

    def roll(self, before: Any, face: int, after: Any) -> str:
        """What came of a roll of `face` that gave nobody a move, or "" to pass over it."""
        return f"{before.game.title_of(before.row, before.player)} rolled {face}, with no move."


def grid_labels(grid: Grid, spacing: float, margin: float) -> tuple[Label, ...]:
    """A letter left of each straight row, and a number above each column."""
    rows, columns = grid.shape
    return (
        *(Label(margin, row * spacing, ROW_LETTERS[row]) for row in range(rows)),
        *(Label(column * spacing, margin, str(column + 1)) for column in range(columns)),
    )


class Game(Sealed):
    """One game with its options fixed. It never changes, and equal options make equal games.

    `make_game` makes one by name. To add a game, subclass this: set `name`, and write a
    constructor whose arguments are the game's options and which calls this one.

    Args:
        options: Plain values from which the subclass's constructor makes an equal game.
        grid: The cells. Action `i` is cell `i`.
        colours: One for each player.
        matrices: The turns and flips of the grid that the rules cannot tell apart.
        extra_actions: The names of actions that are no cell, such as a pass, in lower case.
        **fields: A value for each of the layout's own fields.

    It has the counts `players`, `cells`, `actions` and `row_length`, the `action_names`, and
    `rules`, the constants that compiled code reads.
    """

    name: ClassVar[str]  # in `make_game`, configs and files: lower case, with `_` between words
    title: ClassVar[str]  # for people; by default, the name with capitals
    #: Of the observations, the rewards and the use of dice. A change to those is a new version.
    version: ClassVar[int] = 0
    faces: ClassVar[int] = 0  # of the die; 0 in a game without chance
    search_style: ClassVar[SearchStyle] = SearchStyle(0.5, None, 0.0)
    #: Whether the solver may take its endgames. It may if every step on a cell puts
    #: `placed_colour` there for good, no cell becomes legal after being illegal, and the order
    #: in which the cells were filled makes no difference to what follows.
    fills_up: ClassVar[bool] = False
    #: Whether any empty cell may always be taken, and the number of stones alone says which
    #: colour is placed, whose owner places it, when an extra action is offered and when the game
    #: ends. Extra actions may only exchange colours. `solver` then solves small boards outright.
    fixed_order: ClassVar[bool] = False
    #: The values of each option that a menu should offer.
    menu: ClassVar[Mapping[str, tuple[Any, ...]]] = {}
    commentary: ClassVar[Commentary] = Commentary()

    fact_planes: tuple[Plane, ...] = ()  # which `interface.describe` fills
    feature_planes: tuple[Plane, ...] = ()  # which `interface.add_features` fills
    #: What the `graph` network sees, if the game implements `describe_graph`. None is a default.
    graph: graphs.Graph | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if isinstance(vars(cls).get("name"), str) and "title" not in vars(cls):
            cls.title = cls.name.replace("_", " ").title()

    def __init__(
        self,
        layout: Layout,
        options: Mapping[str, Any],
        grid: Grid,
        colours: tuple[Colour, ...] = _WHITE_AND_BLACK,
        matrices: Iterable[Matrix] = (),
        extra_actions: tuple[str, ...] = (),
        **fields: Any,
    ) -> None:
        for what, given, kind in [
            ("name", getattr(self, "name", None), str),
            ("layout", layout, Layout),
            ("options", options, Mapping),
            ("grid", grid, Grid),
        ]:
            if not isinstance(given, kind):
                raise InputError(f"a game's {what} must be a {kind.__name__}, not {given!r}")
        faces = whole_number("faces", self.faces, 0, MAX_ACTIONS)
        if faces and "apply_roll" not in layout.implementations:
            raise InputError(f"{self.name} has a die, so it needs interface.apply_roll")
        self._options = dict(options)
        self._matrices = (_IDENTITY, *matrices)
        self.grid = grid
        self.colours = colours
        # Compiled code keeps arrays of these greatest lengths on the stack.
        self.players = whole_number("the number of players", len(colours), 2, MAX_PLAYERS)
        self.cells = len(grid)
        self.action_names = (*grid.names, *extra_actions)
        self.actions = whole_number("the number of actions", len(self.action_names), 1, MAX_ACTIONS)
        self.row_length = row_length(self.cells, grid.squares)
        self.neighbour_offsets = graphs.neighbour_offsets(grid, fields.get("neighbours"))
        self.rules = layout.record(
            players=self.players,
            cells=self.cells,
            actions=self.actions,
            squares=grid.squares,
            facts=whole_number("the number of fact planes", len(self.fact_planes), 0, MAX_FACTS),
            faces=self.faces,
            square_of=grid.square_of,
            **flow.tables(self.players, grid.squares, grid.square_of),
            **graphs.tables(grid, self.neighbour_offsets),
            **fields,
        )

    @property
    def versioned_name(self) -> str:
        """The name with the version, as `omega_v0`, which `make_game` takes too."""
        return f"{self.name}_v{self.version}"

    @property
    def options(self) -> dict[str, Any]:
        """Plain values that make this game again when passed to `make_game`."""
        return dict(self._options)

    @property
    def best_planes(self) -> str:
        """The name of the planes with which the `graph` network learns this game best."""
        return "actions" if self.graph is None or self.actions > self.cells + 1 else "graph"

    @property
    def _is_built_in(self) -> bool:
        return type(self).__module__.startswith("omega_env.")

    def start(self) -> Row:
        """The position before any move or roll. By default, player 0 moves on an empty board."""
        return self.row_with()

    def arrange(self, board: Array, **turn: Any) -> Row:
        """The position with these colours by cell, and `turn` for the rest. Refused by default."""
        raise InputError(f"{self.title} cannot start from a diagram; give the moves instead")

    def colour_scores(self, row: Row) -> list[int]:
        """Each colour's exact score. By default, `interface.standings` in whole numbers."""
        by_colour = np.zeros(MAX_PLAYERS + 1)
        flow.standings_of(self.rules, self.checked_row(row), by_colour)
        return [round(score) for score in by_colour[1 : self.players + 1].tolist()]

    def illegal_reason(self, row: Row, action: int) -> str:
        """Why the mover may not take this action, which is within range."""
        return "the rules forbid it"

    def scene(self, row: Row) -> Scene:
        """What to draw. By default, round cells in straight rows, with coordinates and scores."""
        row = self.checked_row(row)
        verb = "roll" if row[slots.STATUS] == slots.TO_ROLL else "move"
        task = f"{self.title_of(row, row[slots.PLAYER])} to {verb}"
        return Scene(
            tile="circle",
            text_step=(1.0, 1.0),
            colours=self.colours,
            cells=self.scene_cells(row, ((x, y) for y, x in self.grid.cells)),
            labels=grid_labels(self.grid, 1.0, -1.0),
            scores=tuple(
                Score(colour, self.owner_of(row, colour), str(score))
                for colour, score in enumerate(self.colour_scores(row), 1)
            ),
            status=self.verdict(row) if row[slots.STATUS] >= slots.FINISHED else task,
        )

    def margin(self, score: int, best_other: int) -> float:
        """A lead between exact scores, on the scale of the `margin` reward."""
        return float(score - best_other)

    def action_number(self, name: str) -> int:
        """The action with this name, whatever its case and spacing."""
        plain = "".join(name.split()).lower() if isinstance(name, str) else ""
        if plain not in self._action_numbers:
            first, last = self.grid.names[0], self.grid.names[-1]
            raise IllegalActionError(f"no cell is called {name!r}; they run from {first} to {last}")
        return self._action_numbers[plain]

    @functools.cached_property
    def _action_numbers(self) -> dict[str, int]:
        return {name: self.action_names.index(name) for name in self.action_names}

    @functools.cached_property
    def symmetries(self) -> Ints:
        """Row `k` holds where symmetry `k` sends each action. Row 0 is the identity."""
        cells = self.grid.symmetries(self._matrices)
        extras = np.tile(np.arange(self.cells, self.actions), (len(cells), 1))
        table = np.concatenate([cells, extras], axis=1)
        table.flags.writeable = False
        return table

    @functools.cached_property
    def _action_sources(self) -> Ints:
        return np.argsort(self.symmetries, axis=1)

    @functools.cached_property
    def _square_sources(self) -> Ints:
        squares = self.grid.square_of
        sources = np.tile(np.arange(self.grid.squares), (len(self.symmetries), 1))
        sources[:, squares] = squares[self._action_sources[:, : self.cells]]
        return sources

    def transform_planes(self, planes: Array, symmetry: ArrayLike) -> Array:
        """Observations (..., H, W, C) after a row of `symmetries`: one for all, or one for each."""
        shape = shape_ending_in("observations", planes, (*self.grid.shape, "C"))
        planes = planes if hasattr(planes, "reshape") else np.asarray(planes)
        by_square = planes.reshape(*shape[:-3], self.grid.squares, shape[-1])
        turned: Array = gather(by_square, self._square_sources, symmetry, -2).reshape(shape)
        return turned

    def transform_actions(self, values: Array, symmetry: ArrayLike) -> Array:
        """Masks or policies (..., actions) after a symmetry, as in `transform_planes`."""
        shape_ending_in("masks and policies", values, (self.actions,))
        values = values if hasattr(values, "reshape") else np.asarray(values)
        turned: Array = gather(values, self._action_sources, symmetry, -1)
        return turned

    def checked_rows(self, rows: ArrayLike) -> Rows:
        """`rows` as compiled code needs them, or `InputError` if one is no legal position."""
        ready = self._as_int16(rows, 2)
        index = flow.first_invalid(self.rules, ready)
        if index != slots.NOBODY:
            raise InputError(f"row {index} is not a legal position of {self!r}")
        return ready

    def checked_row(self, row: ArrayLike) -> Row:
        """`checked_rows` for one row."""
        ready = self._as_int16(row, 1)
        if flow.first_invalid(self.rules, ready[None]) != slots.NOBODY:
            raise InputError(f"this row is not a legal position of {self!r}")
        return ready

    def _as_int16(self, rows: ArrayLike, dimensions: int) -> Array:
        array = as_array("a position's row", rows)
        if array.ndim != dimensions or array.shape[-1] != self.row_length:
            raise InputError(
                f"a position of {self!r} is a row of {self.row_length} numbers, "
                f"and this array has the shape {array.shape}"
            )
        if array.dtype is _INT16 and array.flags.carray:
            return array
        if array.dtype.kind not in "iu" or np.any((ready := array.astype(_INT16, "C")) != array):
            raise InputError("a position's row holds only whole numbers that fit in int16")
        return ready

    def checked_board(self, board: ArrayLike) -> Array:
        """`board` as an array with a colour, or 0, for each cell."""
        array = as_array("a board", board)
        if array.shape != (self.cells,) or array.dtype.kind not in "iub":
            raise InputError(
                f"a board of {self!r} is {self.cells} whole numbers, one for each cell"
            )
        if np.any((array < 0) | (array > self.players)):
            raise InputError(f"a cell holds 0, or a colour from 1 to {self.players}")
        return array.astype(np.int64)

    def row_with(self, board: Array | int = 0) -> Row:
        """A row with these cells, in which player 0 is to move and the game's slots are 0."""
        if not isinstance(board, int) or not 0 <= board <= self.players:
            board = self.checked_board(np.full(self.cells, board) if np.isscalar(board) else board)
        row = np.zeros(self.row_length, np.int16)
        row[slots.RECENT : slots.PLAYER] = row[slots.WINNER] = slots.NOBODY
        row[slots.BOARD :] = slots.OFF_BOARD
        row[slots.BOARD : slots.BOARD + self.cells] = board
        row[slots.BOARD + self.cells + 1 + self.grid.square_of] = board
        return row

    def colour_of(self, row: Row, player: int) -> int:
        """The colour of this player's stones, counted from 1."""
        return 1 + (player - int(row[slots.FIRST_OWNER])) % self.players

    def owner_of(self, row: Row, colour: int) -> int:
        """The player whose colour this is."""
        return (colour - 1 + int(row[slots.FIRST_OWNER])) % self.players

    def title_of(self, row: Row, player: int) -> str:
        """A player as people name them: by colour."""
        return self.colours[self.colour_of(row, player) - 1].name.capitalize()

    def scene_cells(self, row: Row, places: Iterable[tuple[float, float]]) -> tuple[Cell, ...]:
        """The cells of a scene, given the x and y at which each is drawn."""
        recent = row[slots.RECENT : slots.PLAYER].tolist()
        return tuple(
            Cell(x, y, self.grid.names[cell], int(row[slots.BOARD + cell]), cell in recent)
            for cell, (x, y) in enumerate(places)
        )

    def verdict(self, row: Row) -> str:
        """How a game that is over ended."""
        status, mover, winner = row[[slots.STATUS, slots.PLAYER, slots.WINNER]].tolist()
        if status == slots.FORFEITED:
            return f"{self.title_of(row, mover)} forfeits"
        if status == slots.TRUNCATED:
            return "Stopped at the turn limit"
        return "Draw" if winner == slots.NOBODY else f"{self.title_of(row, winner)} wins"

    @functools.cached_property
    def _identity(self) -> tuple[Any, ...]:
        """With the code and the planes, since a class that is redefined keeps its name."""
        planes = self.fact_planes, self.feature_planes, self.graph
        return self.name, self.version, self._options, self.rules.type_name, planes

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Game) and self._identity == other._identity)

    def __hash__(self) -> int:
        return hash((self.name, self.version, *self._options.items()))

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
