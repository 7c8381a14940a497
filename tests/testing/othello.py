"""Othello, written from the manual alone: it has a starting position, flips and a pass."""

import numpy as np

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

WAYS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]
OTHELLO = kit.Layout("othello", neighbours=(np.uint16, (MAX_ACTIONS, 8)))


@kit.helper
def flips(rules, row, cell, way, colour):
    """How many stones a stone of this colour at `cell` turns over in one direction."""
    count, ahead = 0, rules.neighbours[cell, way]
    while row[BOARD + ahead] == 3 - colour:
        count, ahead = count + 1, rules.neighbours[ahead, way]
    return count if row[BOARD + ahead] == colour else 0


@kit.helper
def may_take(rules, row, cell, colour):
    way = 0 if row[BOARD + cell] == 0 else 8
    while way < 8 and not flips(rules, row, cell, way, colour):
        way += 1
    return way < 8


@kit.helper
def can_move(rules, row, colour):
    cell = 0
    while cell < rules.cells and not may_take(rules, row, cell, colour):
        cell += 1
    return cell < rules.cells


@OTHELLO.implements(interface.is_legal)
def is_legal(rules, row, action):
    if action == rules.cells:
        return not can_move(rules, row, row[PLAYER] + 1)
    return may_take(rules, row, action, row[PLAYER] + 1)


@OTHELLO.implements(interface.play)
def play(rules, row, action):
    colour = row[PLAYER] + 1
    row[PLAYER] = 1 - row[PLAYER]
    if action == rules.cells:
        return
    for way in range(8):
        cell = action
        for _ in range(flips(rules, row, action, way, colour)):
            cell = rules.neighbours[cell, way]
            kit.set_cell(rules, row, cell, colour)
    kit.set_cell(rules, row, action, colour)
    row[RECENT] = action
    if not can_move(rules, row, 3 - colour) and not can_move(rules, row, colour):
        lead = kit.count_cells(rules, row, 1) - kit.count_cells(rules, row, 2)
        row[STATUS], row[WINNER] = FINISHED, kit.NOBODY if lead == 0 else int(lead < 0)


@OTHELLO.implements(interface.standings)
def standings(rules, row, by_colour):
    for colour in (1, 2):
        by_colour[colour] = kit.count_cells(rules, row, colour)


@kit.register_game
class Othello(kit.Game):
    name = "othello"
    layout = OTHELLO

    def __init__(self, size=8):
        size = kit.whole_number("size", size, 4, 16)
        grid = kit.Grid((row, column) for row in range(size) for column in range(size))
        super().__init__(
            self.layout,
            {"size": size},
            grid,
            colours=(kit.Colour("black", "B", "#1d1f23"), kit.Colour("white", "W", "#fafafa")),
            matrices=[((0, 1), (1, 0)), ((-1, 0), (0, -1))],
            extra_actions=("pass",),
            neighbours=grid.neighbours(WAYS),
        )

    def start(self):
        row, size = super().start(), self.options["size"]
        middle = (size // 2 - 1) * (size + 1)
        for step, colour in [(0, 2), (1, 1), (size, 1), (size + 1, 2)]:
            kit.set_cell(self.rules, row, middle + step, colour)
        return row
