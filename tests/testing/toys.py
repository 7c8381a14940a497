"""A game with nothing but the two functions that have no default, and ways to break it."""

from omega_env import Game
from omega_env.core import interface
from omega_env.core.game import Layout
from omega_env.core.grid import Grid
from omega_env.core.row import BOARD, FINISHED, PLAYER, STATUS, WINNER, count_cells, set_cell

TWO_IN_A_ROW = Layout("two_in_a_row")


@TWO_IN_A_ROW.implements(interface.is_legal)
def is_legal(rules, row, action):
    return row[BOARD + action] == 0


@TWO_IN_A_ROW.implements(interface.play)
def play(rules, row, action):
    mover = row[PLAYER]
    set_cell(rules, row, action, mover + 1)
    row[PLAYER] = 1 - mover
    before = action > 0 and row[BOARD + action - 1] == mover + 1
    if before or row[BOARD + action + 1] == mover + 1:
        row[WINNER] = mover
    if row[WINNER] == mover or count_cells(rules, row, 0) == 0:
        row[STATUS] = FINISHED


class TwoInARow(Game):
    """The first with two stones side by side on a line wins."""

    name = "two_in_a_row"
    layout = TWO_IN_A_ROW
    matrices = (((1, 0), (0, -1)),)

    def __init__(self, length=7):
        grid = Grid((0, column) for column in range(length))
        super().__init__(self.layout, {"length": length}, grid, matrices=self.matrices)


FORGETFUL = TWO_IN_A_ROW.copy()


@FORGETFUL.implements(interface.play)
def play_without_set_cell(rules, row, action):
    row[BOARD + action] = 1


ENDLESS = TWO_IN_A_ROW.copy()


@ENDLESS.implements(interface.play)
def play_without_ending(rules, row, action):
    set_cell(rules, row, action, 1)


NARROW = TWO_IN_A_ROW.copy()


@NARROW.implements(interface.mark_legal)
def mark_only_the_first(rules, row, mask):
    is_found = False
    for action in range(rules.actions):
        mask[action] = is_legal(rules, row, action) and not is_found
        is_found |= mask[action] == 1
