"""What compiled code knows of a game of Oomw, and Oomw's slots in a row."""

import numpy as np

from omega_env.core.layout import Layout
from omega_env.core.row import OWN_SLOTS
from omega_env.games.oomw.board import MAX_SPACES

OOMW = Layout(
    "oomw",
    max_turns=np.int64,
    five_count=np.int64,
    fives=(np.uint16, (MAX_SPACES, 5)),
)

SUPPLY = OWN_SLOTS  # two slots: each player's beads off the board
ROLL = OWN_SLOTS + 2  # the roll being played; during the opening, black's
TO_PLACE = OWN_SLOTS + 3  # beads that the mover may still place
TO_TAKE = OWN_SLOTS + 4  # opposing beads that the mover may still remove or replace
TURNS = OWN_SLOTS + 5  # turns finished or skipped; OPENING until a player has won the start
STEPS = OWN_SLOTS + 6  # steps taken in this turn

OPENING = -1
