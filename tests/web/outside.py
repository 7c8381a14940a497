"""For `omega play --import`: two versions of a game that gives the page no words or picture."""

from omega_env import Game
from omega_env.core import interface
from omega_env.core.game import Layout
from omega_env.core.grid import Grid
from omega_env.core.row import BOARD, FINISHED, PLAYER, STATUS, WINNER, set_cell
from omega_env.games import register_game

CORNER = Layout("corner")


@CORNER.implements(interface.is_legal)
def is_legal(rules, row, action):
    return row[BOARD + action] == 0


@CORNER.implements(interface.play)
def play(rules, row, action):
    set_cell(rules, row, action, row[PLAYER] + 1)
    if action == 0:
        row[STATUS], row[WINNER] = FINISHED, row[PLAYER]
    row[PLAYER] = 1 - row[PLAYER]


@register_game
class Corner(Game):
    """Whoever takes the first cell wins."""

    name = "corner"

    def __init__(self):
        size = 2 + self.version
        super().__init__(CORNER, {}, Grid((y, x) for y in range(size) for x in range(size)))


@register_game
class LargerCorner(Corner):
    version = 1
