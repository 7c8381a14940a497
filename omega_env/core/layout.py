"""The constants that compiled code reads from `rules`, and where a game's functions go."""

from typing import Any

import numpy as np

from omega_env.compiling.dispatch import RecordLayout
from omega_env.core.row import MAX_ACTIONS

_COMMON_FIELDS = {
    "players": np.int64,
    "cells": np.int64,
    "actions": np.int64,
    "squares": np.int64,  # rows times columns of the grid that holds the cells
    "facts": np.int64,  # how many planes `describe` fills
    "faces": np.int64,  # of the die; 0 in a game without chance
    "square_of": (np.uint16, MAX_ACTIONS),
}


class Layout(RecordLayout):
    """One game's compiled half. `fields` are the NumPy types of its own constants."""

    def __init__(self, game: str, **fields: Any) -> None:
        super().__init__(game, **{**_COMMON_FIELDS, **fields})
