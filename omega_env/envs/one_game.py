"""The compiled calls of the AEC env. A call costs more than its work, so each does two jobs."""

import numpy as np

from omega_env.arrays import Mask, Planes, Row, Stream
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import kernel
from omega_env.core import flow, interface
from omega_env.core.painting import paint
from omega_env.core.row import PLAYER, STATUS


@kernel
def step_and_mask(rules: Rules, row: Row, action: int, dice: Stream, mask: Mask) -> int:
    """Play and roll, fill the next mover's `mask` and return the STATUS; or return ILLEGAL."""
    if not flow.allows(rules, row, action):
        return flow.ILLEGAL
    interface.play(rules, row, action)
    flow.roll_while_due(rules, row, dice)
    flow.fill_mask(rules, row, mask)
    return int(np.int64(row[STATUS]))


@kernel
def paint_and_mask(rules: Rules, row: Row, observer: int, flat: Planes, mask: Mask) -> None:
    """The plain planes, and the mask if it is the observer's move. Otherwise that is left alone."""
    paint(rules, row, observer, flat)
    if observer == row[PLAYER]:
        flow.fill_mask(rules, row, mask)
