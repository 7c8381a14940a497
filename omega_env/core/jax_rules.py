"""What a game provides in order to run under JAX. Nothing imports this but JAX's side."""

import contextlib
import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from omega_env._utils.arrays import Row
from omega_env._utils.errors import InputError
from omega_env._utils.registry import Registry
from omega_env.core.game import Game
from omega_env.core.grid import Square
from omega_env.core.row import BOARD, FIRST_OWNER, OFF_BOARD, PLAYER, RECENT, STATUS, WINNER

V = TypeVar("V")
#: The values of a `Graph`'s features, by name. True stands for 1, and a number is the byte itself.
Features = dict[str, Array]


def sharded_like(model: Array, constants: V) -> V:
    """The same arrays, made to depend on the model, which costs nothing once compiled.

    Under `shard_map` or explicit sharding, a constant's type differs from that of data which is
    spread over devices, and loops and indexing refuse to mix the two.
    """
    either = model.ravel()[0] == 0
    sharded: V = jax.tree.map(lambda array: jnp.where(either, array, array), constants)
    return sharded


def look_up(constants: ArrayLike, index: Array) -> Array:
    """`constants[index]`, however the games are sharded."""
    return sharded_like(index, np.asarray(constants))[index]


@contextlib.contextmanager
def usual_promotion() -> Iterator[None]:
    """Our code broadcasts and mixes dtypes, which a caller may have forbidden in its own."""
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield


def by_colour(features: Features) -> Features:
    """From arrays that have the colours first, "gain 1", "gain 2" and so on."""
    return {
        f"{name} {colour}": value
        for name, values in features.items()
        for colour, value in enumerate(values, 1)
    }


def beside(game: Game, offsets: Sequence[Square], values: Array, off_board: int) -> Array:
    """(offsets, cells): the value of the cell at each offset."""
    # A product with zeros and ones is exact, and quicker than a gather.
    picks = game.grid.neighbours(offsets).T.ravel() == np.arange(game.cells + 1)[:, None]
    padded = jnp.pad(values, (0, 1), constant_values=off_board).astype(jnp.float32)
    around = jnp.dot(padded, picks.astype(np.float32), precision="float32")
    return around.astype(values.dtype).reshape(len(offsets), game.cells)


class CellGroups(NamedTuple):
    """By cell, int32: the first cell of its group, and the group's size. Free cells group too."""

    first: Array
    size: Array


def find_groups(game: Game, offsets: Sequence[Square], squares: Array) -> CellGroups:
    """Each square takes the least label of the like squares linked to it, until none changes."""
    height, width = game.grid.shape
    reach = max(abs(step) for offset in offsets for step in offset)

    def shifted(grid: Array) -> list[Array]:  # slices are vectorised, where a gather is not
        padded = jnp.pad(grid, reach, constant_values=OFF_BOARD)
        return [padded[reach + y :, reach + x :][:height, :width] for y, x in offsets]

    contents = squares.reshape(height, width)
    are_linked = [other == contents for other in shifted(contents)]

    def spread(carried: tuple[Array, Array]) -> tuple[Array, Array]:
        before = labels = carried[0]
        for is_linked, other in zip(are_linked, shifted(before), strict=True):
            labels = jnp.where(is_linked, jnp.minimum(labels, other), labels)
        return labels, jnp.any(labels != before)

    start = np.zeros(game.grid.squares, np.int16)
    start[game.grid.square_of] = np.arange(game.cells)
    carried = sharded_like(squares, (start.reshape(height, width), np.True_))
    labels, _ = jax.lax.while_loop(lambda carried: carried[1], spread, carried)
    first = labels.ravel()[game.grid.square_of.astype(np.int32)]
    first = first.astype(jnp.int32)
    return CellGroups(first, jnp.zeros_like(first).at[first].add(1)[first])


def _register_with_flax(kind: Any) -> None:
    """So that Flax's checkpoints can hold one, as they can a state of Pgx."""
    from flax import serialization

    names = [field.name for field in dataclasses.fields(kind) if not field.metadata.get("static")]

    def save(tree: Any) -> dict[str, Any]:
        return {name: serialization.to_state_dict(getattr(tree, name)) for name in names}

    def restore(tree: Any, saved: dict[str, Any]) -> Any:
        fields = serialization.from_state_dict({name: getattr(tree, name) for name in names}, saved)
        return dataclasses.replace(tree, **fields)

    serialization.register_serialization_state(kind, save, restore)


@dataclass_transform(frozen_default=True)
class Pytree:
    """Each subclass is a frozen dataclass that JAX's transformations can see into."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))
        with contextlib.suppress(ImportError):
            _register_with_flax(cls)

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return dataclasses.replace(self, **changes)


class Table(Pytree):
    """A position as arrays: the parts of its row, by name. A game's subclass adds its own.

    Attributes:
        board: int8 (cells,), each cell's colour, or 0.
        squares: int8 (H * W,), the same by square of the grid, with -1 off the board.
        recent: int32 (4,), the cells that the latest turn changed, then -1.
        player: int32, who moves or rolls.
        status: int32, one of the values in `omega_env.core.row`.
        winner: int32, a player or -1.
        first_owner: int32, the player who owns colour 1.
    """

    board: Array
    squares: Array
    recent: Array
    player: Array
    status: Array
    winner: Array
    first_owner: Array

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. Each keeps its dtype, as loops and `jit` need."""
        return super().replace(
            **{name: jnp.asarray(new, getattr(self, name).dtype) for name, new in changes.items()}
        )

    def where(self, condition: Array, other: Self) -> Self:
        """This table if the condition holds, and else the other."""
        chosen: Self = jax.tree.map(
            lambda ours, theirs: ours if ours is theirs else jnp.where(condition, ours, theirs),
            self,
            other,
        )
        return chosen


G = TypeVar("G", bound=Game)
T = TypeVar("T", bound=Table)

_COMMON_SLOTS: Mapping[str, int | slice] = {
    "recent": slice(RECENT, PLAYER),
    "player": PLAYER,
    "status": STATUS,
    "winner": WINNER,
    "first_owner": FIRST_OWNER,
}


class JaxRules(ABC, Generic[G, T]):
    """One game's rules as pure functions of one `Table`, named as in `core.interface`.

    Attributes:
        table_class: The game's kind of `Table`.
        slots: For each of that table's own fields that a row holds, its place in the row.
        game: The game, with its options.
        cells: The cells' numbers, in the smallest dtype that holds them.
    """

    table_class: type[T]
    slots: ClassVar[Mapping[str, int | slice]] = {}

    def __init__(self, game: G) -> None:
        self.game = game
        self.cells = np.arange(game.cells, dtype=np.min_scalar_type(game.cells))
        self._cell_on = np.full(game.grid.squares, game.cells, self.cells.dtype)
        self._cell_on[game.grid.square_of] = self.cells

    @abstractmethod
    def legal(self, table: T) -> Array:
        """bool (actions,): what the mover may do."""

    @abstractmethod
    def play(self, table: T, action: Array) -> T:
        """Take an action, which is within range. What an illegal one gives is thrown away."""

    def apply_roll(self, table: T, face: Array) -> T:
        """Resolve TO_ROLL with a face from 1 to `game.faces`."""
        raise NotImplementedError(f"{type(self).__name__} needs apply_roll, as its game has dice")

    @abstractmethod
    def standings(self, table: T) -> Array:
        """(players,): each colour's score, on a scale where differences are margins."""

    @abstractmethod
    def describe(self, table: T, observer: Array) -> Array:
        """(facts,): the value of each of `game.fact_planes`."""

    def describe_graph(self, table: T, groups: CellGroups) -> tuple[Features, Features]:
        """The features of `game.graph`: those of the cells, and the rest. It is optional."""
        raise NotImplementedError

    @property
    def has_graph(self) -> bool:
        """Whether `describe_graph` is written, which the planes `graph` need."""
        return type(self).describe_graph is not JaxRules.describe_graph

    def derive(self, row: Row) -> dict[str, Any]:
        """NumPy arrays for the fields that no row holds, such as what `play` keeps up to date."""
        return {}

    def set_cell(self, table: T, cell: Array, colour: Array) -> T:
        """The table with this colour on a cell."""
        # A comparison with every place is vectorised and fused, where a scatter is neither.
        cell, colour = jnp.asarray(cell, self.cells.dtype), jnp.asarray(colour, jnp.int8)
        return table.replace(
            board=jnp.where(self.cells == cell, colour, table.board),
            squares=jnp.where(self._cell_on == cell, colour, table.squares),
        )

    def table_of(self, row: Row) -> T:
        """A position's row as a table."""
        slots, end = {**_COMMON_SLOTS, **self.slots}, BOARD + self.game.cells
        fields = {
            "board": row[BOARD:end].astype(np.int8),
            "squares": row[end + 1 :].astype(np.int8),
            **{name: row[slot].astype(np.int32) for name, slot in slots.items()},
            **self.derive(row),
        }
        return self.table_class(**jax.tree.map(jnp.asarray, fields))

    def row_of(self, table: T) -> Row:
        """The inverse of `table_of`."""
        row = self.game.row_with(np.asarray(table.board))
        for name, slot in {**_COMMON_SLOTS, **self.slots}.items():
            row[slot] = np.asarray(getattr(table, name))
        return row

    def rows_of(self, tables: T) -> Array:
        """int16 (..., row_length): `row_of` inside `jit`, for a table with any leading axes."""
        blank, end = self.game.row_with(), BOARD + self.game.cells
        rows = jnp.zeros_like(tables.player, jnp.int16)[..., None] + blank  # sharded as they are
        places = {"board": slice(BOARD, end), "squares": slice(end + 1, None)}
        for name, slot in {**places, **_COMMON_SLOTS, **self.slots}.items():
            rows = rows.at[..., slot].set(getattr(tables, name).astype(jnp.int16))
        return rows


RULES = Registry[type[JaxRules[Any, Any]]]("JAX game", "omega_env.jax.register_rules")


def rules_name(game: type[Game]) -> str:
    return f"{game.name}_v{game.version}"


def register_rules(game: type[Game], rules: type[JaxRules[Any, Any]]) -> None:
    """Let `omega_env.jax.make` run a game.

    A module named `jax_rules` in the game's own package is imported when it is first needed,
    so a call made there costs nothing to those who do without JAX.
    """
    for given, base in ((game, Game), (rules, JaxRules)):
        if not (isinstance(given, type) and issubclass(given, base)):
            raise InputError(f"register_rules needs a subclass of {base.__name__}, not {given!r}")
    RULES.add(rules_name(game), rules)
