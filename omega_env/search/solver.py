"""Exact endgames of two-player games that fill up and have neither dice nor draws.

It is a depth-first search for one winning action, with a table of positions already solved.
The table keeps 63 bits of each position's hash, so a false match has a chance of about
one in 10^12 in the largest search.
"""

import numpy as np

from omega_env.arrays import Array, Flags, Ints, Mask, Row, Rows
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel, scratch
from omega_env.core import interface
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.core.rng import mix
from omega_env.core.row import (
    FINISHED,
    NOBODY,
    PLAYER,
    STATUS,
    WINNER,
    copy_row,
)

#: Positions with at most this many legal actions are solved. Two more take over ten times as long.
SOLVABLE_ACTIONS = 15

_MOST_ACTIONS = 32
_ONE = np.uint64(1)


def can_solve(game: Game) -> bool:
    return game.fills_up and game.players == 2 and not game.faces


def within_reach(game: Game, masks: Mask, most_actions: int = SOLVABLE_ACTIONS) -> Flags:
    """Which of the positions with these masks the solver should be given."""
    legal = masks.sum(axis=-1)
    reachable: Flags = (legal > 0) & (legal <= most_actions) & can_solve(game)
    return reachable


@inlined
def _key(rules: Rules, row: Row, action: int) -> np.uint64:
    """What an action adds to the hash of a position, whatever the order of actions."""
    colour = interface.placed_colour(rules, row) if action < rules.cells else 0
    return mix(np.uint64(8 * action + colour + 1)) & ~_ONE


@helper
def _winner(rules: Rules, stack: Rows, options: Array, table: Array, key: np.uint64) -> int:
    """Who wins from `stack[0]`, whose hash is `key`. `options` holds every action left."""
    keys = scratch(np.uint64, _MOST_ACTIONS)
    tried = scratch(np.int64, _MOST_ACTIONS)
    slots = np.uint64(len(table) - 1)
    depth = tried[0] = 0
    keys[0] = key
    winner = stack[0, WINNER]  # of the position just left, if one was

    while stack[0, STATUS] < FINISHED:
        row = stack[depth]
        mover = row[PLAYER]
        if winner != mover:
            while tried[depth] < len(options):
                if interface.is_legal(rules, row, options[tried[depth]]):
                    break
                tried[depth] += 1
        if winner == mover or tried[depth] == len(options):
            winner = mover if winner == mover else 1 - mover
            table[keys[depth] >> _ONE & slots] = keys[depth] | np.uint64(winner)
            if depth == 0:
                break
            depth -= 1
            continue

        action = options[tried[depth]]
        tried[depth] += 1
        key = keys[depth] ^ _key(rules, row, action)
        known = table[key >> _ONE & slots]
        if known & ~_ONE == key:
            winner = np.int64(known & _ONE)
            continue
        child = stack[depth + 1]
        copy_row(row, child)
        interface.play(rules, child, action)
        winner = child[WINNER]
        if winner == NOBODY:
            depth += 1
            keys[depth], tried[depth] = key, 0
        else:
            table[key >> _ONE & slots] = key | np.uint64(winner)
    return int(winner)


@kernel
def _solve(rules: Rules, rows: Rows, stack: Rows, table: Array, wins: Mask) -> None:
    legal = scratch(np.int64, _MOST_ACTIONS)
    for game in range(len(rows)):
        row = rows[game]
        count = 0
        for action in range(rules.actions):
            # A swap may become legal further on.
            if action >= rules.cells or interface.is_legal(rules, row, action):
                legal[count] = action
                count += 1
        root = mix(mix(np.uint64(game + 1))) & ~_ONE  # so that games can share the table
        for action in legal[:count]:
            if interface.is_legal(rules, row, action):
                copy_row(row, stack[0])
                interface.play(rules, stack[0], action)
                key = root ^ _key(rules, row, action)
                wins[game, action] = _winner(rules, stack, legal[:count], table, key) == row[PLAYER]


def winning_actions(game: Game, rows: Rows, masks: Mask) -> Mask:
    """Mark the actions with which each mover wins by force."""
    most = int(masks.sum(axis=-1).max(initial=0))
    if not can_solve(game) or most + game.actions - game.cells >= _MOST_ACTIONS:
        raise ValueError(f"{game!r} cannot be solved with {most} legal actions")
    stack = np.empty((_MOST_ACTIONS + 1, rows.shape[1]), np.int16)
    table = np.zeros(2 ** min(8 + most * 5 // 6, 24), np.uint64)
    wins = np.zeros_like(masks)
    _solve(game.rules, rows, stack, table, wins)
    return wins


def keep_wins(game: Game, rows: Rows, actions: Ints) -> Ints:
    """`actions`, with a winning one in place of any that would throw away a solvable win."""
    masks = masks_of(game.rules, rows, game.actions)
    near = np.flatnonzero(within_reach(game, masks))
    if not len(near):
        return actions
    wins = winning_actions(game, rows[near], masks[near])
    throws_away = wins.any(axis=1) & (wins[np.arange(len(near)), actions[near]] == 0)
    kept = actions.copy()
    kept[near[throws_away]] = wins[throws_away].argmax(axis=1)
    return kept
