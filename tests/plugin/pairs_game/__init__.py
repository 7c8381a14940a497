"""A game outside the package, in two versions, which the tests build and install."""

import omega_env
from omega_env.gamekit import Grid, whole_number

from .rules import PAIRS, PAIRS_V1


@omega_env.register_game
class Pairs(omega_env.Game):
    name = "pairs"
    fills_up = True
    layout = PAIRS

    def __init__(self, side=4):
        side = whole_number("side", side, 2, 8)
        grid = Grid((row, column) for row in range(side) for column in range(side))
        super().__init__(
            self.layout,
            {"side": side},
            grid,
            matrices=[((0, 1), (1, 0))],
            neighbours=grid.neighbours([(0, 1), (1, 0), (0, -1), (-1, 0)]),
        )


@omega_env.register_game
class PairsV1(Pairs):
    version = 1
    layout = PAIRS_V1
    fact_planes = (omega_env.Plane("own score", 0, 112),)
