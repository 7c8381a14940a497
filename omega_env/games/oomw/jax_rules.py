"""The rules of Oomw again, for JAX."""

from collections.abc import Mapping
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
from jax import Array

from omega_env.core.jax_rules import (
    CellGroups,
    Features,
    JaxRules,
    Table,
    by_colour,
    look_up,
    register_rules,
)
from omega_env.core.row import FINISHED, NOBODY, TO_MOVE, TO_ROLL, TRUNCATED
from omega_env.games.oomw import jax_graph
from omega_env.games.oomw.game import Oomw
from omega_env.games.oomw.rules import (
    BEADS,
    OPENING,
    REPLACE,
    ROLL,
    STEPS,
    SUPPLY,
    TO_PLACE,
    TO_TAKE,
    TURNS,
)

_ASKED = ((0, 1), (2, 0), (3, 0), (4, 0), (0, 1), (2, 2))  # by each face: to place, and to take


class OomwTable(Table):
    supply: Array
    roll: Array
    to_place: Array
    to_take: Array
    turns: Array
    steps: Array


class OomwRules(JaxRules[Oomw, OomwTable]):
    table_class = OomwTable
    slots: ClassVar[Mapping[str, int | slice]] = {
        "supply": slice(SUPPLY, SUPPLY + 2),
        "roll": ROLL,
        "to_place": TO_PLACE,
        "to_take": TO_TAKE,
        "turns": TURNS,
        "steps": STEPS,
    }

    def legal(self, table: OomwTable) -> Array:
        is_empty, is_opposing = table.board == 0, table.board == 2 - table.player
        return (is_empty & (table.to_place > 0)) | (is_opposing & (table.to_take > 0))

    def apply_roll(self, table: OomwTable, face: Array) -> OomwTable:
        supply, opposing = table.supply[table.player], BEADS - table.supply[1 - table.player]
        places, takes = look_up(_ASKED, face - 1)
        places += (face == REPLACE) & (opposing == 0)
        takes *= (face != REPLACE) | (supply > 0)
        rolled = table.replace(
            to_place=jnp.minimum(jnp.minimum(places, supply), self._empty_spaces(table)),
            to_take=jnp.minimum(takes, opposing),
            roll=face,
            status=TO_MOVE,
        )
        opening = self._roll_for_start(table, face)
        return opening.where(table.turns == OPENING, self._end_turn_if_done(rolled))

    def _roll_for_start(self, table: OomwTable, face: Array) -> OomwTable:
        turns = jnp.where(face == table.roll, OPENING, 0)
        compared = table.replace(turns=turns, player=face > table.roll, roll=0)
        return table.replace(roll=face, player=1).where(table.player == 0, compared)

    def play(self, table: OomwTable, action: Array) -> OomwTable:
        takes = table.board[action] != 0
        places = ~takes | (table.roll == REPLACE)
        is_mover = jnp.arange(2) == table.player
        earlier = jnp.where(table.steps == 0, NOBODY, table.recent)
        table = self.set_cell(table, action, (table.player + 1) * places).replace(
            supply=jnp.where(is_mover, table.supply - places, table.supply + takes),
            to_place=(table.to_place - 1) * ~takes,
            to_take=(table.to_take - 1) * takes,
            recent=jnp.where(jnp.arange(len(earlier)) == table.steps, action, earlier),
            steps=table.steps + 1,
        )
        black, gold = self.standings(table)
        winner = jnp.where(black == gold, NOBODY, gold > black)
        full = table.replace(status=FINISHED, winner=winner, roll=0, to_place=0, to_take=0, steps=0)
        return full.where(self._empty_spaces(table) == 0, self._end_turn_if_done(table))

    def _empty_spaces(self, table: OomwTable) -> Array:
        return self.game.cells - 2 * BEADS + table.supply.sum()

    def _end_turn_if_done(self, table: OomwTable) -> OomwTable:
        turns = table.turns + 1
        status = jnp.where(turns >= self.game.max_turns, TRUNCATED, TO_ROLL)
        ended = table.replace(turns=turns, player=1 - table.player, roll=0, steps=0, status=status)
        return ended.where(table.to_place + table.to_take == 0, table)

    def standings(self, table: OomwTable) -> Array:
        # Slices of the flat grid are vectorised, where looking up each five's spaces is not.
        grid = self.game.grid
        fives = grid.square_of[self.game.fives]
        span = np.arange(fives[0, 0], fives[-1, 0] + 1)  # the squares from first centre to last
        whole = np.int8(3) * np.isin(span, fives[:, 0])
        for first in fives[0]:
            whole = whole & table.squares[first : first + len(span)]  # colours 1 and 2 are bits
        return jnp.stack([(whole == colour).sum(dtype=jnp.int8) for colour in (1, 2)])

    def describe(self, table: OomwTable, observer: Array) -> Array:
        roll = jnp.where(observer == table.player, table.roll, -table.roll)
        supply = jnp.where(observer == 0, table.supply, table.supply[::-1])
        return jnp.hstack([table.to_place, table.to_take, roll, supply])

    def describe_graph(self, table: OomwTable, groups: CellGroups) -> tuple[Features, Features]:
        empty, (black, gold) = self._empty_spaces(table), self.standings(table).astype(jnp.int32)
        of_spaces, prospects = jax_graph.space_features(self.game, table.board, empty)
        movers_lead = jnp.where(table.player == 0, black - gold, gold - black)
        step = jax_graph.step_features(
            table.to_place, table.to_take, table.roll == REPLACE, movers_lead, empty
        )
        is_mover = np.arange(2, dtype=np.int32) == table.player
        facts = by_colour({name: value * is_mover for name, value in step.items()})
        facts |= jax_graph.position_features(
            table.player, table.supply, black - gold, prospects, empty
        )
        return of_spaces, facts


register_rules(Oomw, OomwRules)
