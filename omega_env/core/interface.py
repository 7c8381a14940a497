"""The compiled functions that make a game.

A game supplies each with `@LAYOUT.implements(interface.NAME)`. It must supply `is_legal` and
`play`, and with a die `apply_roll`. For the others, the body here is the default. `rules` is
the game's record of constants, and `row` is a position.
"""

import numpy as np

from omega_env._utils.arrays import Array, Mask, Planes, Row, Stream
from omega_env.core import row as slots
from omega_env.core.rng import below
from omega_env.core.row import COLOUR_SLOTS, MAX_ACTIONS, MAX_ROW, PLAYER, STATUS, WINNER, lead
from omega_env.jit import helper, inlined, scratch
from omega_env.jit.dispatch import Rules, optional, per_game

_DECISIVE = 1e6  # a rating beyond any lead in score


@per_game
def is_legal(rules: Rules, row: Row, action: int) -> bool:
    """Whether the mover may take this action, which is within range. One must be legal."""
    raise NotImplementedError


@per_game
def play(rules: Rules, row: Row, action: int) -> None:
    """Take a legal action, and set PLAYER, STATUS and WINNER for what follows."""


@optional
def apply_roll(rules: Rules, row: Row, face: int) -> None:
    """Resolve TO_ROLL with a face from 1 to `rules.faces`. All faces are equally likely."""


@optional
def mark_legal(rules: Rules, row: Row, mask: Mask) -> None:
    """Set `mask` to `is_legal` for every action. Someone is to move."""
    for action in range(rules.actions):
        mask[action] = is_legal(rules, row, action)


@inlined
def allows_any(rules: Rules, row: Row, first: int, last: int) -> bool:
    """Whether some action in this range is legal. It is the same for every game."""
    while first < last and not is_legal(rules, row, first):
        first += 1
    return first < last


@optional
def is_valid(rules: Rules, row: Row) -> bool:
    """Whether the game's own slots fit the rest of a row that came from outside.

    The header and the cells are known to be in range. By default, a mover must have a move.
    A game that indexes an array by one of its slots must check that slot here.
    """
    return row[STATUS] != slots.TO_MOVE or allows_any(rules, row, 0, rules.actions)


@helper
def random_action(rules: Rules, row: Row, stream: Stream) -> int:
    """Any legal action, each as likely as the next. It is the same for every game."""
    # Guessing is quickest while many actions are legal, and is just as uniform.
    for _ in range(6):
        guess = below(stream, rules.actions)
        if is_legal(rules, row, guess):
            return guess
    legal = scratch(np.int16, MAX_ACTIONS)
    count = 0
    for action in range(rules.actions):
        legal[count] = action
        count += is_legal(rules, row, action)
    return int(np.int64(legal[below(stream, count)]))


@optional
def play_out(rules: Rules, row: Row, stream: Stream) -> None:
    """Finish a game with random steps. Only the cells, STATUS and WINNER need be right."""
    while row[STATUS] < slots.FINISHED:
        if row[STATUS] == slots.TO_ROLL:
            apply_roll(rules, row, 1 + below(stream, rules.faces))
        else:
            play(rules, row, random_action(rules, row, stream))


@optional
def placed_colour(rules: Rules, row: Row) -> int:
    """The colour that the mover's action is meant to bring to its cell. By default, their own."""
    return int(slots.colour_of(rules, row, row[PLAYER]))


@optional
def standings(rules: Rules, row: Row, by_colour: Array) -> None:
    """Write each colour's score at its index, on a scale where differences are margins.

    By default, the winner of a finished game has 1, and every other score is 0.
    """
    for colour in range(1, rules.players + 1):
        is_winner = row[WINNER] == slots.owner_of(rules, row, colour)
        by_colour[colour] = row[STATUS] == slots.FINISHED and is_winner


@optional
def describe(rules: Rules, row: Row, observer: int, facts: Planes) -> None:
    """Write over zeros the `rules.facts` values, besides the board, that the future depends on."""


@optional
def add_features(rules: Rules, row: Row, observer: int, planes: Planes, first: int) -> None:
    """Write the optional planes into `planes[square, first:]`, which hold zeros."""


@optional
def rate_greedily(rules: Rules, row: Row, ratings: Array) -> None:
    """Rank each legal action by its immediate change in the mover's score margin.

    By default each is tried, and one that ends the game counts as its result.
    """
    after, by_colour = scratch(np.int16, MAX_ROW)[: len(row)], scratch(np.float64, COLOUR_SLOTS)
    for action in range(rules.actions):
        if is_legal(rules, row, action):
            slots.copy_row(row, after)
            play(rules, after, action)
            standings(rules, after, by_colour)
            ratings[action] = lead(rules, by_colour, slots.colour_of(rules, after, row[PLAYER]))
            if after[WINNER] >= 0:
                ratings[action] += _DECISIVE if after[WINNER] == row[PLAYER] else -_DECISIVE


@optional
def rate_heuristically(rules: Rules, row: Row, ratings: Array) -> None:
    """Rate each legal action as the `heuristic` agent does. A difference of 1 is large."""
    rate_greedily(rules, row, ratings)


@optional
def estimate_wins(rules: Rules, row: Row, win_probabilities: Array) -> bool:
    """Estimate each player's share of the win, for `mcts` to use in place of a playout.

    It may play on in `row`. Return False to ask for the playout after all.
    """
    return False
