"""Omega's options, positions and notation."""

import math
import os
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from omega_env.arrays import Array, Row
from omega_env.core.game import Game, SearchStyle
from omega_env.core.row import BOARD, FIRST_OWNER, MAX_PLAYERS, PLAYER, STATUS, TO_MOVE
from omega_env.drawing.scene import Scene, Score
from omega_env.errors import InputError, true_or_false, unknown, whole_number
from omega_env.games.omega import board, heuristics, observations, picture, rules
from omega_env.games.omega.commentary import OmegaCommentary
from omega_env.games.omega.graph import omega_graph
from omega_env.games.omega.groups import group_sizes
from omega_env.games.omega.layout import DUE, OMEGA, PLACED, SWAP_OPEN

__all__ = ["Omega", "heuristics"]  # importing `heuristics` adds its functions to the layout


class Omega(Game):
    """Each turn places one stone of every colour, and a score is the product of group sizes.

    Args:
        size: Cells along a side.
        players: From 2 to 4.
        pie_rule: Whether the second of two players may swap colours after the first turn.
        shape: "hexagon", "rhombus" or "triangle".
        board_map: A drawing of the board, or its file, in place of `size` and `shape`.
    """

    name = "omega"
    title = "Omega"
    fills_up = True
    fixed_order = True
    best_planes = "groups"
    commentary = OmegaCommentary()
    search_style = SearchStyle(exploration=0.0, rave_bias=0.0003, heuristic_weight=0.0)
    menu: ClassVar[Mapping[str, tuple[Any, ...]]] = {
        "shape": tuple(board.LARGEST_SIZE),
        "size": tuple(range(2, 11)),
        "players": (2, 3, 4),
        "pie_rule": (False, True),
    }

    def __init__(
        self,
        size: int = board.DEFAULT_SIZE,
        players: int = 2,
        pie_rule: bool = False,
        shape: str = board.DEFAULT_SHAPE,
        board_map: str | os.PathLike[str] | None = None,
    ) -> None:
        grid = board.make_grid(size, shape, board_map)
        players = whole_number("players", players, 2, MAX_PLAYERS)
        self.pie_rule = true_or_false("pie_rule", pie_rule)
        if self.pie_rule and players != 2:
            raise InputError(f"the pie rule is for two players, not {players}")
        self.stones = len(grid) // players**2 * players**2
        if not self.stones:
            raise InputError(
                f"one round of {players} players needs {players**2} cells, "
                f"and this board has {len(grid)}"
            )
        self.fact_planes = observations.fact_planes(players)
        self.feature_planes = observations.feature_planes(players)
        self.graph = omega_graph(players)
        drawn = board_map is not None
        shaped = {"board_map": grid.to_map()} if drawn else {"size": int(size), "shape": shape}
        super().__init__(
            OMEGA,
            {**shaped, "players": players, "pie_rule": self.pie_rule},
            grid,
            picture.COLOURS[:players],
            board.turns_and_flips(),
            extra_actions=("swap",) if self.pie_rule else (),
            stones=self.stones,
            neighbours=grid.neighbours(board.NEIGHBOURS),
            links=grid.neighbours(board.LINKS),
        )

    def start(self) -> Row:
        row = self.row_with()
        row[DUE] = 1
        row[SWAP_OPEN] = self.pie_rule
        return row

    def arrange(self, board: Array, swapped: bool = False, **turn: Any) -> Row:
        for key in turn:
            raise unknown("diagram option", key, ["swapped"])
        board = self.checked_board(board)
        counts = np.bincount(board, minlength=self.players + 1)[1:].tolist()
        placed = sum(counts)
        turns, extra = divmod(placed, self.players)
        if counts != [turns + (colour < extra) for colour in range(self.players)]:
            found = ", ".join(f"{n} {c.name}" for n, c in zip(counts, self.colours, strict=True))
            raise InputError(f"colours are placed in turn, so no game has {found}")
        if placed > self.stones:
            raise InputError(f"the diagram has {placed} stones, but the game ends at {self.stones}")
        if true_or_false("swapped", swapped) and not (self.pie_rule and turns):
            raise InputError("a swap needs the pie rule and a finished first turn")

        row = self.row_with(board)
        row[PLACED] = placed
        row[DUE] = extra + 1
        row[FIRST_OWNER] = swapped
        row[PLAYER] = (turns + swapped) % self.players
        row[SWAP_OPEN] = self.pie_rule and not swapped and placed <= rules.FIRST_TURN
        rules.finish_if_full(self.rules, row)
        return row

    def _group_sizes(self, row: Row) -> list[list[int]]:
        return group_sizes(self.rules, self.checked_row(row), self.cells, self.players)

    def colour_scores(self, row: Row) -> list[int]:
        return [math.prod(sizes) for sizes in self._group_sizes(row)]

    def margin(self, score: int, best_other: int) -> float:
        return math.log(score) - math.log(best_other)

    def illegal_reason(self, row: Row, action: int) -> str:
        if action == self.cells:
            return "only the second player may swap, in place of their first turn"
        return f"it holds a {self.colours[row[BOARD + action] - 1].name} stone"

    def scene(self, row: Row) -> Scene:
        row = self.checked_row(row)
        due = int(row[DUE]) if row[STATUS] == TO_MOVE else 0
        return Scene(
            tile="hexagon",
            text_step=(1.0, picture.ROW_HEIGHT),
            colours=self.colours,
            cells=self.scene_cells(row, (picture.place(*square) for square in self.grid.cells)),
            labels=picture.labels(self.grid),
            scores=tuple(
                Score(colour, self.owner_of(row, colour), picture.product_text(sizes))
                for colour, sizes in enumerate(self._group_sizes(row), 1)
            ),
            status=self._task(row, due) if due else self.verdict(row),
            due=due,
        )

    def _task(self, row: Row, due: int) -> str:
        mover = self.title_of(row, int(row[PLAYER]))
        swap = ", or swap" if rules.may_swap(row) else ""
        return f"{mover} to place a {self.colours[due - 1].name} stone{swap}"
