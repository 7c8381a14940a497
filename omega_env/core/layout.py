"""The constants that compiled code reads from `rules`, and where a game's functions go."""

from typing import Any

import numpy as np

from omega_env._utils.errors import InputError
from omega_env.core import graph, validity
from omega_env.core.row import MAX_ACTIONS
from omega_env.jit.dispatch import RecordLayout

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
    """One game's compiled half: its constants, and its versions of the functions in `interface`.

    Args:
        game: The game's name. Several layouts may share one.
        **fields: The NumPy type of each of the game's own constants, or a type and the largest
            shape of a table. Compiled code reads them as `rules.NAME`, beside `rules.players`,
            `cells`, `actions`, `squares`, `facts`, `faces` and `square_of`.
    """

    def __init__(self, game: str, **fields: Any) -> None:
        for name in fields.keys() & {*_COMMON_FIELDS, *validity.FIELDS, *graph.FIELDS}:
            raise InputError(f"every layout already has the field {name!r}; choose another name")
        super().__init__(game, **_COMMON_FIELDS, **fields, **validity.FIELDS, **graph.FIELDS)
