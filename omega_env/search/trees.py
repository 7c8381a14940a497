"""What the searches have in common: shares of a win, and picking the best of many scores."""

import numpy as np

from omega_env._utils.arrays import Array, Row
from omega_env.core.row import NOBODY, WINNER
from omega_env.jit import inlined
from omega_env.jit.dispatch import Rules

MAX_SIMULATIONS = 1_000_000
MAX_DEPTH = 512  # of a path through a tree, rolls included
NO_CHILD = 0  # the root is node 0, and is nobody's child

_INDEX_BITS = 9
_SCORE_UNIT = np.float32(2**17)


@inlined
def final_probabilities(rules: Rules, row: Row, win_probabilities: Array) -> None:
    """A draw or a truncation shares the win equally."""
    for player in range(rules.players):
        win_probabilities[player] = (
            1 / rules.players if row[WINNER] == NOBODY else row[WINNER] == player
        )


@inlined
def rank(score: np.float32, action: int) -> np.int32:
    """A score between -32 and 32 and its action as one integer, since their maximum vectorises."""
    return np.int32(np.int32(score * _SCORE_UNIT) << _INDEX_BITS | action)


@inlined
def ranked_action(best: np.int32) -> int:
    return best & (1 << _INDEX_BITS) - 1  # type: ignore[return-value]
