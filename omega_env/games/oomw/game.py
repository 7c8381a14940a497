"""Oomw's options, positions and notation."""

import os
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from omega_env.arrays import Array, Row
from omega_env.core import flow
from omega_env.core.game import Game, SearchStyle
from omega_env.core.row import BOARD, FINISHED, NOBODY, PLAYER, RECENT, STATUS, TO_MOVE, TO_ROLL
from omega_env.drawing.scene import Mark, Scene, Score
from omega_env.errors import InputError, unknown, whole_number
from omega_env.games.oomw import board, heuristics, observations, picture, rules
from omega_env.games.oomw.board import BEADS
from omega_env.games.oomw.commentary import OomwCommentary
from omega_env.games.oomw.graph import GRAPH
from omega_env.games.oomw.layout import OOMW, OPENING, ROLL, SUPPLY, TO_PLACE, TO_TAKE, TURNS
from omega_env.plurals import counted

__all__ = ["Oomw", "heuristics"]  # importing `heuristics` adds its functions to the layout

_MOST_TURNS = 30_000  # a row counts in 16 bits


class Oomw(Game):
    """Two players place, remove and replace beads as a die says, to make fives in an X.

    Args:
        size: Rows of the grid; 9 on a staggered board and 6 on a full one by default.
        columns: Columns of the grid, if not as many as rows.
        shape: "staggered", which uses every other square, or "grid".
        board_map: A drawing of the board, or its file, in place of the three above.
        max_turns: Turns after which a game is truncated, at most 30,000.
        players: Always 2.
    """

    name = "oomw"
    title = "Oomw"
    faces = rules.FACES
    commentary = OomwCommentary()
    search_style = SearchStyle(exploration=0.04, rave_bias=None, heuristic_weight=0.15)
    menu: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "shape": tuple(board.DEFAULT_SIZE),
        "size": (None, 3, 4, 5, 6, 7, 8, 9),
    }
    fact_planes = observations.FACT_PLANES
    feature_planes = observations.FEATURE_PLANES
    graph = GRAPH

    def __init__(
        self,
        size: int | None = None,
        columns: int | None = None,
        shape: str = "staggered",
        board_map: str | os.PathLike[str] | None = None,
        max_turns: int = 500,
        players: int = 2,
    ) -> None:
        if not np.array_equal(players, 2):
            raise InputError(f"Oomw is for two players, not {players!r}")
        if board_map is not None and not (
            size is None and columns is None and np.array_equal(shape, "staggered")
        ):
            raise InputError(
                "a board_map draws the whole board, so leave out size, columns and shape"
            )
        size, columns = board.dimensions(size, columns, shape)
        grid = board.make_grid(size, columns, shape, board_map)
        self.fives = board.fives(grid)
        self.fives.flags.writeable = False
        self.max_turns = whole_number("max_turns", max_turns, 1, _MOST_TURNS)
        shaped = {"size": size, "columns": columns, "shape": shape}
        super().__init__(
            OOMW,
            {
                **(shaped if board_map is None else {"board_map": grid.to_map()}),
                "max_turns": self.max_turns,
            },
            grid,
            picture.COLOURS,
            board.turns_and_flips(),
            max_turns=self.max_turns,
            five_count=len(self.fives),
            fives=self.fives,
        )

    def start(self) -> Row:
        row = self.row_with()
        row[SUPPLY : SUPPLY + 2] = BEADS
        row[TURNS] = OPENING
        row[STATUS] = TO_ROLL
        return row

    def arrange(self, board: Array, player: int = 0, roll: int | None = None, **turn: Any) -> Row:
        for key in turn:
            raise unknown("diagram option", key, ["player", "roll"])
        board = self.checked_board(board)
        row = self.row_with(board)
        for index, colour in enumerate(self.colours):
            beads = np.count_nonzero(board == index + 1)
            if beads > BEADS:
                raise InputError(
                    f"the diagram has {beads} {colour.name} beads; the set has {BEADS}"
                )
            row[SUPPLY + index] = BEADS - beads
        row[PLAYER] = whole_number("player", player, 0, 1)
        row[STATUS] = TO_ROLL
        rules.finish_if_full(self.rules, row)
        if roll is not None and row[STATUS] == TO_ROLL:
            face = whole_number("roll", roll, 1, self.faces)
            flow.roll_once(self.rules, row, face, np.zeros(1, np.uint64))
        return row

    def _marks(self, row: Row) -> tuple[Mark, ...]:
        colours = row[BOARD + self.fives]
        whole = (colours[:, 0] > 0) & np.all(colours == colours[:, :1], axis=1)
        return tuple(
            Mark(int(row[BOARD + five[0]]), tuple(five)) for five in self.fives[whole].tolist()
        )

    def colour_scores(self, row: Row) -> list[int]:
        owners = [mark.colour for mark in self._marks(self.checked_row(row))]
        return [owners.count(1), owners.count(2)]

    def illegal_reason(self, row: Row, action: int) -> str:
        colour = row[BOARD + action]
        content = f"it holds a {self.colours[colour - 1].name} bead" if colour else "it is empty"
        return f"{content}, and {self._task(row)}"

    def scene(self, row: Row) -> Scene:
        row, step = self.checked_row(row), picture.spacing(self.grid)
        removed = any(space != NOBODY and not row[BOARD + space] for space in row[RECENT:PLAYER])
        is_moving = row[STATUS] == TO_MOVE
        return Scene(
            tile="circle",
            text_step=(step, step),
            colours=self.colours,
            cells=self.scene_cells(row, ((x * step, y * step) for y, x in self.grid.cells)),
            labels=picture.labels(self.grid),
            scores=tuple(
                Score(
                    player + 1, player, f"{row[SUPPLY + player]} in hand, {counted(fives, 'five')}"
                )
                for player, fives in enumerate(self.colour_scores(row))
            ),
            status=self.verdict(row) if row[STATUS] >= FINISHED else self._task(row),
            due=int(row[PLAYER]) + 1 if is_moving and row[TO_PLACE] else 0,
            die=int(row[ROLL]) if is_moving else 0,
            marks=self._marks(row),
            remark="Out of my way!" if removed else "",
        )

    def _task(self, row: Row) -> str:
        mover = self.title_of(row, int(row[PLAYER]))
        if row[STATUS] == TO_ROLL:
            return f"{mover} to roll" + (" for the start" if row[TURNS] == OPENING else "")
        take = "replace" if row[ROLL] == rules.REPLACE else "remove"
        tasks = ((take, row[TO_TAKE]), ("place", row[TO_PLACE]))
        choices = " or ".join(f"{verb} {counted(beads, 'bead')}" for verb, beads in tasks if beads)
        return f"{mover} rolled {row[ROLL]} and must {choices}"
