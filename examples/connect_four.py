"""Connect Four as a game of your own, with one action for each column.

From this folder:

omega train fast --import connect_four --game connect_four --out runs/connect-four
omega eval runs/connect-four mcts:100 --import connect_four --games 200 --seed 1000
omega play --import connect_four --game connect_four
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from omega_env import gamekit as kit
from omega_env.gamekit import (
    BOARD,
    FINISHED,
    MAX_ACTIONS,
    PLAYER,
    RECENT,
    STATUS,
    WINNER,
    interface,
)

Row = NDArray[np.int16]

# The first points down, and each is four places from its opposite.
WAYS = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)]
CONNECT_FOUR = kit.Layout("connect_four", neighbours=(np.uint16, (MAX_ACTIONS, len(WAYS))))


@kit.helper
def run_from(rules: Any, row: Row, cell: int, way: int) -> int:
    """How many stones of the cell's colour follow it in one direction."""
    length, ahead = 0, rules.neighbours[cell, way]
    while row[BOARD + ahead] == row[BOARD + cell]:
        length, ahead = length + 1, rules.neighbours[ahead, way]
    return length


@CONNECT_FOUR.implements(interface.is_legal)
def is_legal(rules: Any, row: Row, action: int) -> bool:
    column = action - rules.cells  # the extra actions follow the cells
    return bool(column >= 0 and row[BOARD + column] == 0)


@CONNECT_FOUR.implements(interface.play)
def play(rules: Any, row: Row, action: int) -> None:
    mover, cell = row[PLAYER], action - rules.cells
    while row[BOARD + rules.neighbours[cell, 0]] == 0:
        cell = rules.neighbours[cell, 0]
    kit.set_cell(rules, row, cell, mover + 1)
    row[PLAYER], row[RECENT] = 1 - mover, cell
    for way in range(4):
        if run_from(rules, row, cell, way) + run_from(rules, row, cell, way + 4) >= 3:
            row[STATUS], row[WINNER] = FINISHED, mover
    if kit.count_cells(rules, row, 0) == 0:
        row[STATUS] = FINISHED


@kit.register_game
class ConnectFour(kit.Game):
    name = "connect_four"
    layout = CONNECT_FOUR

    def __init__(self, rows: int = 6, columns: int = 7) -> None:
        rows = kit.whole_number("rows", rows, 4, 12)
        columns = kit.whole_number("columns", columns, 4, 12)
        grid = kit.Grid((row, column) for row in range(rows) for column in range(columns))
        super().__init__(
            self.layout,
            {"rows": rows, "columns": columns},
            grid,
            colours=(kit.Colour("red", "R", "#d64541"), kit.Colour("yellow", "Y", "#f2c230")),
            extra_actions=tuple(f"column{column + 1}" for column in range(columns)),
            neighbours=grid.neighbours(WAYS),
        )

    def illegal_reason(self, row: Row, action: int) -> str:
        return "choose a column" if action < self.cells else "that column is full"
