"""Everything that it takes to write a game. The manual's "Adding a game" shows how.

`interface` declares the compiled functions that a `Layout` may implement. The constants in capitals
are the slots of a position's row, and the values that they hold.
"""

from omega_env._utils.errors import InputError, whole_number
from omega_env.core import interface
from omega_env.core.game import Commentary, Game, Layout, Plane, Rule, SearchStyle
from omega_env.core.graph import Graph, describe_graph
from omega_env.core.grid import Grid
from omega_env.core.row import (
    BOARD,
    FINISHED,
    FIRST_OWNER,
    MAX_ACTIONS,
    NOBODY,
    OFF_BOARD,
    OWN_SLOTS,
    PLAYER,
    RECENT,
    STATUS,
    TO_MOVE,
    TO_ROLL,
    TRUNCATED,
    WINNER,
    count_cells,
    set_cell,
)
from omega_env.games import register_game
from omega_env.jit import helper, scratch
from omega_env.render.scene import Cell, Colour, Label, Scene, Score

__all__ = [
    "BOARD",
    "FINISHED",
    "FIRST_OWNER",
    "MAX_ACTIONS",
    "NOBODY",
    "OFF_BOARD",
    "OWN_SLOTS",
    "PLAYER",
    "RECENT",
    "STATUS",
    "TO_MOVE",
    "TO_ROLL",
    "TRUNCATED",
    "WINNER",
    "Cell",
    "Colour",
    "Commentary",
    "Game",
    "Graph",
    "Grid",
    "InputError",
    "Label",
    "Layout",
    "Plane",
    "Rule",
    "Scene",
    "Score",
    "SearchStyle",
    "count_cells",
    "describe_graph",
    "helper",
    "interface",
    "register_game",
    "scratch",
    "set_cell",
    "whole_number",
]
