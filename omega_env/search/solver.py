"""Exact play in two-player games that fill up and have no dice.

A small board is solved outright, by `tablebase`. On any other, `proof` solves the endgame.
"""

import math

import numpy as np

from omega_env.arrays import Flags, Floats, Ints, Mask, Row, Rows
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.errors import InputError
from omega_env.search import proof, tablebase

__all__ = [
    "SOLVABLE_ACTIONS",
    "action_values",
    "can_solve",
    "keep_wins",
    "solves_outright",
    "winning_actions",
    "within_reach",
]

#: Endgames with at most this many legal actions are solved. Two more take many times as long.
SOLVABLE_ACTIONS = 15


def can_solve(game: Game) -> bool:
    """Whether the solver applies to this game's endgames."""
    return game.fills_up and game.players == 2 and not game.faces


def solves_outright(game: Game) -> bool:
    """Whether every position of this game is within reach, as in two-player Omega on side 3."""
    return can_solve(game) and tablebase.fits(game)


def within_reach(game: Game, masks: Mask, most_actions: int | None = None) -> Flags:
    """Which positions the solver should be given.

    Args:
        game: The game of all the positions.
        masks: Their legal actions, of shape (N, actions).
        most_actions: The most legal actions that a position may have. By default there is no
            limit where the game is solved outright, and elsewhere it is `SOLVABLE_ACTIONS`.

    Returns:
        A flag for each position. It is false for those in which nobody is to move.
    """
    if most_actions is None:
        most_actions = game.actions if solves_outright(game) else SOLVABLE_ACTIONS
    legal = masks.sum(axis=-1)
    reachable: Flags = (legal > 0) & (legal <= most_actions) & can_solve(game)
    return reachable


def action_values(game: Game, rows: Rows) -> Floats:
    """What each action is worth to the mover, with best play by both from there on.

    Args:
        game: The game of all the positions.
        rows: Positions within reach, of shape (N, row length).

    Returns:
        An array of shape (N, actions): 1 for a win, 0.5 for a draw, 0 for a loss, and NaN for an
        illegal action.
    """
    masks = masks_of(game.rules, rows, game.actions)
    if solves_outright(game):
        return tablebase.action_values(game, rows)
    games, actions = np.nonzero(masks)
    return _search(game, rows, masks, games, actions, one_each=False)


def winning_actions(game: Game, rows: Rows, masks: Mask) -> Mask:
    """Mark those of the actions in `masks` with which each mover wins by force."""
    wins: Mask = masks * (action_values(game, rows) == 1)
    return wins


def keep_wins(game: Game, rows: Rows, actions: Ints) -> Ints:
    """`actions`, with a best one in place of any that throws away a solvable win or draw."""
    masks = masks_of(game.rules, rows, game.actions)
    near = np.flatnonzero(within_reach(game, masks))
    if not len(near):
        return actions
    chosen, masks = actions[near], masks[near]
    if solves_outright(game):
        values = tablebase.action_values(game, rows[near])
    else:
        # One win is enough, and the chosen action is the likeliest.
        games, legal = np.nonzero(masks)
        order = np.lexsort((legal != chosen[games], games))
        values = _search(game, rows[near], masks, games[order], legal[order], one_each=True)
    is_worse = values[np.arange(len(near)), chosen] < np.nanmax(values, axis=1)
    kept = actions.copy()
    kept[near[is_worse]] = np.nanargmax(values[is_worse], axis=1)
    return kept


def best_action(game: Game, row: Row, first: int, budget: float = math.inf) -> tuple[int, float]:
    """A best action, which is `first` if that is one, and its value to the mover.

    Raises:
        TimeoutError: If the proof visits more than `budget` positions.
    """
    masks = masks_of(game.rules, row[None], game.actions)
    actions = np.array(sorted(np.flatnonzero(masks[0]), key=lambda action: action != first))
    if solves_outright(game):
        [values] = tablebase.action_values(game, row[None])
    else:
        [values] = _search(game, row[None], masks, np.zeros_like(actions), actions, True, budget)
    best = actions[values[actions].argmax()]
    return int(best), float(values[best])


def _search(
    game: Game,
    rows: Rows,
    masks: Mask,
    games: Ints,
    actions: Ints,
    one_each: bool,
    budget: float = math.inf,
) -> Floats:
    """The values of these actions. With `one_each`, only the first best of a game is sure."""
    most = int(masks.sum(axis=-1).max(initial=0))
    if not can_solve(game) or most + game.actions - game.cells >= proof.MOST_ACTIONS:
        raise InputError(f"{game!r} cannot be solved with {most} legal actions")
    games, actions = np.ascontiguousarray([games, actions])
    wins = proof.prove(game, rows, games, actions, False, one_each, budget)
    is_held = wins.is_won
    if wins.met_draw:
        is_held = is_held | proof.prove(game, rows, games, actions, True, one_each, budget).is_won
    values = np.full(masks.shape, np.nan, np.float32)
    values[games, actions] = np.mean([wins.is_won, is_held], axis=0)
    return values
