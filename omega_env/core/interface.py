"""The compiled functions that every game provides. Only compiled code calls them.

A game supplies each with `@LAYOUT.implements(interface.NAME)`. `rules` is the game's record
of constants, and `row` is a position.
"""

from omega_env.arrays import Array, Mask, Planes, Row, Stream
from omega_env.compiling.dispatch import Rules, optional, per_game


@per_game
def is_legal(rules: Rules, row: Row, action: int) -> bool:
    """Whether the mover may take this action, which is within range."""
    raise NotImplementedError


@per_game
def mark_legal(rules: Rules, row: Row, mask: Mask) -> None:
    """Set `mask` to `is_legal` for every action. Someone is to move."""


@per_game
def play(rules: Rules, row: Row, action: int) -> None:
    """Take a legal action, and set PLAYER, STATUS and WINNER for what follows."""


@optional
def apply_roll(rules: Rules, row: Row, face: int) -> None:
    """Resolve TO_ROLL with a face from 1 to `rules.faces`. All faces are equally likely."""


@per_game
def play_out(rules: Rules, row: Row, stream: Stream) -> None:
    """Finish a game with random steps. Only the cells, STATUS and WINNER need be right."""


@per_game
def placed_colour(rules: Rules, row: Row) -> int:
    """The colour that the mover's action is meant to bring to its cell."""
    raise NotImplementedError


stake = placed_colour  # its name in release 0.1


@per_game
def standings(rules: Rules, row: Row, by_colour: Array) -> None:
    """Write each colour's score at its index, on a scale where differences are margins."""


@per_game
def describe(rules: Rules, row: Row, observer: int, facts: Planes) -> None:
    """Write over zeros the `rules.facts` values, besides the board, that the future depends on."""


@optional
def add_features(rules: Rules, row: Row, observer: int, planes: Planes, first: int) -> None:
    """Write the optional planes into `planes[square, first:]`, which hold zeros."""


@per_game
def rate_greedily(rules: Rules, row: Row, ratings: Array) -> None:
    """Rank each legal action by its immediate change in the mover's score margin."""


@per_game
def rate_heuristically(rules: Rules, row: Row, ratings: Array) -> None:
    """Rate each legal action as the `heuristic` agent does. A difference of 1 is large."""


@optional
def judge(rules: Rules, row: Row, win_probabilities: Array) -> bool:
    """Estimate each player's share of the win, for `mcts` to use in place of a playout.

    It may play on in `row`. Return False to ask for the playout after all.
    """
    return False
