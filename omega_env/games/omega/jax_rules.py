"""The rules of Omega again, for JAX.

Under `vmap` every game pays for every branch, so scoring only at the end would save nothing.
Each stone updates the groups and its colour's score instead, at a small, fixed cost.

A score is kept as its logarithm, in units of 2^-88, over four int32 limbs, and that is exact.
A size's logarithm is the sum of its prime factors' rounded ones, so equal products have equal
limbs. Scores are below 2^72: the logarithms of unequal ones differ by over 2^-73, and each has
at most 72 prime factors, whose rounding comes to less than 2^-82.
"""

import decimal
import functools
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from omega_env._utils.arrays import Ints, Row
from omega_env.core.jax_rules import (
    CellGroups,
    Features,
    JaxRules,
    Table,
    by_colour,
    look_up,
    register_rules,
    sharded_like,
)
from omega_env.core.row import BOARD, FINISHED, NOBODY, TO_MOVE
from omega_env.games.omega import jax_graph
from omega_env.games.omega.game import Omega
from omega_env.games.omega.rules import DUE, FIRST_TURN, MAX_CELLS, NEIGHBOURS, PLACED, SWAP_OPEN

_FRACTION_BITS = 88
_LIMB_BITS = 24  # so that the sum over 72 prime factors fits in an int32 with no carrying
_SHIFTS = range(0, 4 * _LIMB_BITS, _LIMB_BITS)


@functools.cache
def _logarithms() -> NDArray[np.int32]:
    """(sizes, limbs): for each size of group, the lowest limb first. Size 0 counts as 1."""
    logarithms = np.zeros((MAX_CELLS // 2 + 1, len(_SHIFTS)), np.int32)
    digits = decimal.Context(prec=50)
    for size in range(2, len(logarithms)):
        factor = next(factor for factor in range(2, size + 1) if size % factor == 0)
        units = round(digits.multiply(digits.ln(factor), 2**_FRACTION_BITS))
        limbs = [(units >> shift) % 2**_LIMB_BITS for shift in _SHIFTS]
        logarithms[size] = logarithms[size // factor] + limbs
    return logarithms


def _leading_colour(scores: Array) -> Array:
    """From 0, the colour with the highest score, and among equals the latest."""
    leader, best = 0, scores[0]
    for colour in range(1, len(scores)):
        gap = 0
        for limb in scores[colour] - best:
            gap = limb + (gap >> _LIMB_BITS)  # rounding down keeps the sign
        leader = jnp.where(gap >= 0, colour, leader)
        best = jnp.where(gap >= 0, scores[colour], best)
    return leader


def _is_among(values: Array, choices: Iterable[Array]) -> Array:
    """`jnp.isin` as plain comparisons, since XLA is slow to reduce a short axis on a CPU."""
    return functools.reduce(jnp.logical_or, (values == choice for choice in choices))


class OmegaTable(Table):
    placed: Array
    due: Array
    swap_open: Array
    groups: Array  # (cells,): the cell that stands for each one's group, or if empty itself
    sizes: Array  # uint8 (cells,): for a cell that stands for a group, the group's size
    scores: Array  # int32 (colours, limbs)


class OmegaRules(JaxRules[Omega, OmegaTable]):
    table_class = OmegaTable
    slots: ClassVar[Mapping[str, int]] = {"placed": PLACED, "due": DUE, "swap_open": SWAP_OPEN}

    @functools.cached_property
    def _neighbours(self) -> Ints:
        """(cells, 6), with the cell itself where it has no neighbour."""
        neighbours = self.game.grid.neighbours(NEIGHBOURS)
        return np.where(neighbours < self.game.cells, neighbours, self.cells[:, None])

    def legal(self, table: OmegaTable) -> Array:
        if not self.game.pie_rule:
            return table.board == 0
        return jnp.append(table.board == 0, (table.swap_open == 1) & (table.placed == FIRST_TURN))

    def play(self, table: OmegaTable, action: Array) -> OmegaTable:
        if not self.game.pie_rule:
            return self._place(table, action)
        table = table.replace(swap_open=table.swap_open * (table.placed != FIRST_TURN))
        swapped = table.replace(first_owner=1, player=0)
        return swapped.where(action == self.game.cells, self._place(table, action))

    def _place(self, table: OmegaTable, cell: Array) -> OmegaTable:
        players, colour = self.game.players, table.due
        table = self.set_cell(self._join_groups(table, cell), cell, colour)
        earlier = jnp.where(colour == 1, NOBODY, table.recent)
        is_over = table.placed + 1 == self.game.stones
        winner = (_leading_colour(table.scores) + table.first_owner) % players
        return table.replace(
            recent=jnp.where(jnp.arange(len(earlier)) == colour - 1, cell, earlier),
            placed=table.placed + 1,
            due=colour % players + 1,
            player=(table.player + (colour == players)) % players,
            status=jnp.where(is_over, FINISHED, TO_MOVE),
            winner=jnp.where(is_over, winner, NOBODY),
        )

    def _join_groups(self, table: OmegaTable, cell: Array) -> OmegaTable:
        """Make an empty cell stand for all the groups of the due colour that touch it."""
        around, cell = look_up(self._neighbours, cell), cell.astype(self.cells.dtype)
        touched = jnp.where(table.board[around] == table.due, table.groups[around], cell)
        is_repeat = [
            _is_among(group, [cell, *touched[:side]]) for side, group in enumerate(touched)
        ]
        parts = jnp.where(jnp.stack(is_repeat), 0, table.sizes[touched])
        size = 1 + parts.sum()
        gain = look_up(_logarithms(), size) - look_up(_logarithms(), parts).sum(axis=0)
        is_due = jnp.arange(self.game.players) == table.due - 1
        return table.replace(
            groups=jnp.where(_is_among(table.groups, touched), cell, table.groups),
            sizes=jnp.where(self.cells == cell, size.astype(jnp.uint8), table.sizes),
            scores=table.scores + is_due[:, None] * gain,
        )

    def standings(self, table: OmegaTable) -> Array:
        return (table.scores * np.float32(2.0 ** (np.array(_SHIFTS) - _FRACTION_BITS))).sum(axis=1)

    def describe(self, table: OmegaTable, observer: Array) -> Array:
        players = self.game.players
        seats, own = jnp.arange(players), (observer - table.first_owner) % players
        return jnp.hstack([seats == (table.due - 1 - own) % players, seats == own, table.swap_open])

    def describe_graph(self, table: OmegaTable, groups: CellGroups) -> tuple[Features, Features]:
        game, board, players = self.game, table.board, self.game.players
        colours, steps = np.arange(1, players + 1, dtype=np.int8), players**2
        own, to_place = 1 + (table.player - table.first_owner) % players, game.stones - table.placed
        rounds = (to_place + steps - 1) // steps
        of_stones, of_colours = jax.vmap(
            functools.partial(jax_graph.stone_features, game, board, groups)
        )(sharded_like(board, colours))
        step = (own - 1) * players + table.due - 1
        facts = {
            **{f"step {number} of the round": step == number for number in range(steps)},
            **jax_graph.round_features(game, (board == 0).sum(dtype=jnp.int32), to_place, rounds),
            "swap open": table.swap_open == 1,
            "may swap": (table.swap_open == 1) & (table.placed == FIRST_TURN),
            **jax_graph.standing_features(game, board, groups, own, table.due),
            **by_colour(of_colours | {"is winning": colours - 1 == _leading_colour(table.scores)}),
        }
        return jax_graph.cell_features(game, board, groups, rounds) | by_colour(of_stones), facts

    def derive(self, row: Row) -> dict[str, Any]:
        board, around = row[BOARD : BOARD + self.game.cells], self._neighbours
        groups = self.cells.copy()
        for cell in np.flatnonzero(board):
            alike = [other for other in (cell, *around[cell]) if board[other] == board[cell]]
            groups[np.isin(groups, groups[alike])] = cell
        sizes = np.bincount(groups, minlength=len(board)).astype(np.uint8)
        colours = range(1, self.game.players + 1)
        scores = [_logarithms()[sizes[board == colour]].sum(axis=0) for colour in colours]
        return {"groups": groups, "sizes": sizes, "scores": np.array(scores, np.int32)}


register_rules(Omega, OmegaRules)
