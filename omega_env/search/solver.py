"""Exact play in two-player games that fill up and have no dice.

A small board is solved outright, by `tablebase`. On any other, a depth-first search proves the
endgame, and tries first the actions that have lately won at each depth. Its transposition table
keeps 63 bits of a hash, so a false match has a chance of about one in 10^11 in the largest search.
"""

import math
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Flags, Floats, Ints, Mask, Row, Rows
from omega_env._utils.errors import InputError
from omega_env.core import interface
from omega_env.core.flow import masks_of
from omega_env.core.game import Game
from omega_env.core.rng import mix
from omega_env.core.row import FINISHED, NOBODY, PLAYER, STATUS, WINNER, copy_row
from omega_env.jit import helper, inlined, kernel, scratch
from omega_env.jit.dispatch import Rules
from omega_env.search import tablebase

#: Endgames with at most this many legal actions are solved. Two more take many times as long.
SOLVABLE_ACTIONS = 15
MOST_ACTIONS = 32

_POSITIONS_PER_CALL = 200_000  # Python sees Ctrl-C only between calls
_RECENCY = np.float32(0.1)  # the weight of an action's latest result in its record
_ONE = np.uint64(1)

# The slots of `_Work.counters`.
_QUESTION, _DEPTH, _BUDGET, _DRAWS = range(4)
_UNBEGUN = -1  # as a depth


class _Work(NamedTuple):
    """All that a search needs to go on where it paused. An option is an index into `options`."""

    counters: Ints
    table: Array  # a position's hash, with its winner in the lowest bit
    stack: Rows  # this and the rest are by depth
    keys: Array
    untried: Ints  # a bit for each option
    latest: Ints  # the option being tried
    record: Array  # by option too: how often it has won lately


@inlined
def _key(rules: Rules, row: Row, action: int) -> np.uint64:
    """What an action adds to the hash of a position, whatever the order of actions."""
    colour = interface.placed_colour(rules, row) if action < rules.cells else 0
    return mix(np.uint64(8 * action + colour + 1)) & ~_ONE


@inlined
def _slot(work: _Work, key: np.uint64) -> np.uint64:
    return key >> _ONE & np.uint64(len(work.table) - 1)


@inlined
def _enter(rules: Rules, work: _Work, options: Array, depth: int, takes_draws: int) -> int:
    """The winner of a new position if that needs no search; else NOBODY, with `untried` set."""
    row = work.stack[depth]
    if row[STATUS] >= FINISHED:
        work.counters[_DRAWS] += row[WINNER] == NOBODY
        return takes_draws if row[WINNER] == NOBODY else int(np.int64(row[WINNER]))
    mover, untried = int(np.int64(row[PLAYER])), 0
    for option in range(len(options)):
        if interface.is_legal(rules, row, options[option]):
            key = work.keys[depth] ^ _key(rules, row, options[option])
            known = work.table[_slot(work, key)]
            if known == key | np.uint64(mover):
                return mover
            untried |= (known & ~_ONE != key) << option
    work.untried[depth] = untried
    return NOBODY if untried else 1 - mover


@inlined
def _take_likeliest(work: _Work, depth: int, count: int) -> int:
    best, highest = 0, np.float32(-1)
    for option in range(count):
        if work.untried[depth] >> option & 1 and work.record[depth, option] > highest:
            best, highest = option, work.record[depth, option]
    work.untried[depth] ^= 1 << best
    work.latest[depth] = best
    return best


@helper
def _winner(rules: Rules, work: _Work, options: Array, takes_draws: int) -> int:
    """Who wins from `stack[0]`, or NOBODY if the budget ran out first."""
    depth = work.counters[_DEPTH]
    while work.counters[_BUDGET]:
        work.counters[_BUDGET] -= 1
        winner = _enter(rules, work, options, depth, takes_draws)
        while winner != NOBODY:
            work.table[_slot(work, work.keys[depth])] = work.keys[depth] | np.uint64(winner)
            if depth == 0:
                return winner
            depth -= 1
            has_won, option = winner == work.stack[depth, PLAYER], work.latest[depth]
            work.record[depth, option] += _RECENCY * (has_won - work.record[depth, option])
            if not has_won and work.untried[depth]:
                winner = NOBODY

        row, action = work.stack[depth], options[_take_likeliest(work, depth, len(options))]
        work.keys[depth + 1] = work.keys[depth] ^ _key(rules, row, action)
        depth += 1
        copy_row(row, work.stack[depth])
        interface.play(rules, work.stack[depth], action)
    work.counters[_DEPTH] = depth
    return NOBODY


@kernel
def _answer(
    rules: Rules,
    rows: Rows,
    games: Ints,
    actions: Ints,
    draws_win: bool,
    one_each: bool,
    work: _Work,
    is_won: Flags,
) -> None:
    options, counters = scratch(np.int64, MOST_ACTIONS), work.counters
    while counters[_QUESTION] < len(games):
        question = counters[_QUESTION]
        game = games[question]
        row, count = rows[game], 0
        for action in range(rules.actions):
            # A swap may become legal further on.
            if action >= rules.cells or interface.is_legal(rules, row, action):
                options[count] = action
                count += 1
        if counters[_DEPTH] == _UNBEGUN:
            counters[_DEPTH] = 0
            root = mix(mix(np.uint64(game + 1))) & ~_ONE  # so that games can share the table
            work.keys[0] = root ^ _key(rules, row, actions[question])
            copy_row(row, work.stack[0])
            interface.play(rules, work.stack[0], actions[question])

        mover = int(np.int64(row[PLAYER]))
        winner = _winner(rules, work, options[:count], mover if draws_win else 1 - mover)
        if winner == NOBODY:
            return
        is_won[question] = winner == mover
        question += 1
        while one_each and winner == mover and question < len(games) and games[question] == game:
            question += 1
        counters[_QUESTION], counters[_DEPTH] = question, _UNBEGUN


def can_solve(game: Game) -> bool:
    return game.fills_up and game.players == 2 and not game.faces


def solves_outright(game: Game) -> bool:
    """Whether every position of this game is within reach, as in two-player Omega on side 3."""
    return can_solve(game) and tablebase.fits(game)


def within_reach(game: Game, masks: Mask, most_actions: int | None = None) -> Flags:
    """Which positions, with these (N, actions) masks, have a mover and few enough legal actions.

    By default that is any number in a game that is solved outright, and else `SOLVABLE_ACTIONS`.
    """
    if most_actions is None:
        most_actions = game.actions if solves_outright(game) else SOLVABLE_ACTIONS
    legal = masks.sum(axis=-1)
    reachable: Flags = (legal > 0) & (legal <= most_actions) & can_solve(game)
    return reachable


def action_values(game: Game, rows: Rows) -> Floats:
    """(N, actions): with best play, 1 for a win, 0.5 for a draw, 0 for a loss; NaN if illegal."""
    games, actions = np.nonzero(masks_of(game.rules, rows, game.actions))
    return _search(game, rows, games, actions, one_each=False)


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
    # One win is enough, and the chosen action is the likeliest.
    games, legal = np.nonzero(masks)
    order = np.lexsort((legal != chosen[games], games))
    values = _search(game, rows[near], games[order], legal[order], one_each=True)
    is_worse = values[np.arange(len(near)), chosen] < np.nanmax(values, axis=1)
    kept = actions.copy()
    kept[near[is_worse]] = np.nanargmax(values[is_worse], axis=1)
    return kept


def best_action(game: Game, row: Row, first: int, budget: float = math.inf) -> tuple[int, float]:
    """A best action, `first` if that is one, and its value, or TimeoutError past the `budget`."""
    masks = masks_of(game.rules, row[None], game.actions)
    actions = np.array(sorted(np.flatnonzero(masks[0]), key=lambda action: action != first))
    [values] = _search(game, row[None], np.zeros_like(actions), actions, True, budget)
    best = actions[values[actions].argmax()]
    return int(best), float(values[best])


def _search(
    game: Game, rows: Rows, games: Ints, actions: Ints, one_each: bool, budget: float = math.inf
) -> Floats:
    """The value to the mover of `rows[games[i]]` of the legal `actions[i]`.

    With `one_each`, a game's actions, which must be adjacent, are dropped after the first that
    wins. After `budget` positions, it raises TimeoutError.
    """
    if solves_outright(game):
        return tablebase.action_values(game, rows)
    most = int(np.bincount(games).max(initial=0))
    if not can_solve(game) or most + game.actions - game.cells >= MOST_ACTIONS:
        raise InputError(f"{game!r} cannot be solved with {most} legal actions")
    games, actions = np.ascontiguousarray([games, actions])

    def prove(draws_win: bool) -> tuple[Flags, bool]:
        """Which actions win, and whether the search met a draw."""
        is_won, left, depths = np.zeros(len(games), np.bool_), budget, MOST_ACTIONS + 1
        work = _Work(
            counters=np.array([0, _UNBEGUN, 0, 0], np.int64),
            table=np.zeros(2 ** min(8 + most * 5 // 6, 24), np.uint64),
            stack=np.empty((depths, game.row_length), np.int16),
            keys=np.empty(depths, np.uint64),
            untried=np.empty(depths, np.int64),
            latest=np.empty(depths, np.int64),
            record=np.zeros((depths, MOST_ACTIONS), np.float32),
        )
        while work.counters[_QUESTION] < len(games):
            if left <= 0:
                raise TimeoutError("the proof needs more positions than its budget")
            left -= _POSITIONS_PER_CALL
            work.counters[_BUDGET] = _POSITIONS_PER_CALL
            _answer(game.rules, rows, games, actions, draws_win, one_each, work, is_won)
        return is_won, bool(work.counters[_DRAWS])

    is_won, met_draw = prove(draws_win=False)
    is_held = is_won | prove(draws_win=True)[0] if met_draw else is_won
    values = np.full((len(rows), game.actions), np.nan, np.float32)
    values[games, actions] = np.mean([is_won, is_held], axis=0)
    return values
