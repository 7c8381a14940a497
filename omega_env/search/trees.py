"""What the searches have in common."""

from omega_env._utils.arrays import Array, Row
from omega_env.core.row import NOBODY, WINNER
from omega_env.jit import inlined
from omega_env.jit.dispatch import Rules

MAX_SIMULATIONS = 1_000_000
MAX_DEPTH = 512  # of a path through a tree, rolls included
NO_CHILD = 0  # the root is node 0, and is nobody's child


@inlined
def final_probabilities(rules: Rules, row: Row, win_probabilities: Array) -> None:
    """A draw or a truncation shares the win equally."""
    for player in range(rules.players):
        win_probabilities[player] = (
            1 / rules.players if row[WINNER] == NOBODY else row[WINNER] == player
        )
