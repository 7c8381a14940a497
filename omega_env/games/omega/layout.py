"""What compiled code knows of a game of Omega, and Omega's slots in a row."""

import numpy as np

from omega_env.core.layout import Layout
from omega_env.core.row import MAX_ACTIONS, OWN_SLOTS

OMEGA = Layout(
    "omega",
    stones=np.int64,  # in a finished game
    neighbours=(np.uint16, (MAX_ACTIONS, 6)),
    links=(np.uint16, (MAX_ACTIONS, 8)),  # see `board.LINKS`
)

PLACED = OWN_SLOTS  # stones on the board
DUE = OWN_SLOTS + 1  # the colour to place
SWAP_OPEN = OWN_SLOTS + 2  # 1 until the second player has swapped or declined
