"""A depth-first search for one winning action, with a table of positions already solved.

At each depth it first tries the actions that have lately won there. The table keeps 63 bits of
each position's hash, so a false match has a chance of about one in 10^11 in the largest search.
"""

import math
from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Flags, Ints, Row, Rows
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel, scratch
from omega_env.core import interface
from omega_env.core.game import Game
from omega_env.core.rng import mix
from omega_env.core.row import FINISHED, NOBODY, PLAYER, STATUS, WINNER, copy_row

MOST_ACTIONS = 32

_POSITIONS_PER_CALL = 200_000  # Python sees Ctrl-C only between calls
_RECENCY = np.float32(0.1)  # the weight of an action's latest result in its record
_ONE = np.uint64(1)

# The slots of `_Work.counters`.
_QUESTION, _DEPTH, _BUDGET, _DRAWS = range(4)
_UNBEGUN = -1  # as a depth


class Proofs(NamedTuple):
    """What `prove` found."""

    is_won: Flags  # by question
    met_draw: bool  # without one, it makes no difference to whom draws go


class _Work(NamedTuple):
    """All that a search needs to go on where it paused. An option is an index into `options`."""

    counters: Ints
    table: Array  # a position's hash, with its winner in the lowest bit
    stack: Rows  # this and the rest are by depth
    keys: Array
    untried: Ints  # a bit for each option
    latest: Ints  # the option being tried
    record: Array  # by option too: how often it has won lately


def prove(
    game: Game,
    rows: Rows,
    games: Ints,
    actions: Ints,
    draws_win: bool,
    one_each: bool,
    budget: float = math.inf,
) -> Proofs:
    """Whether the mover of `rows[games[i]]` wins by force with the legal `actions[i]`.

    With `draws_win`, a draw counts as that mover's win. With `one_each`, a game's questions,
    which must be adjacent, are dropped after the first that is won. After `budget` positions, it
    raises TimeoutError.
    """
    depths, most = MOST_ACTIONS + 1, int(np.bincount(games).max(initial=0))
    work = _Work(
        np.array([0, _UNBEGUN, 0, 0], np.int64),
        np.zeros(2 ** min(8 + most * 5 // 6, 24), np.uint64),
        np.empty((depths, rows.shape[1]), np.int16),
        np.empty(depths, np.uint64),
        np.empty(depths, np.int64),
        np.empty(depths, np.int64),
        np.zeros((depths, MOST_ACTIONS), np.float32),
    )
    is_won = np.zeros(len(games), np.bool_)
    while work.counters[_QUESTION] < len(games):
        if budget <= 0:
            raise TimeoutError("the proof needs more positions than its budget")
        budget -= _POSITIONS_PER_CALL
        work.counters[_BUDGET] = _POSITIONS_PER_CALL
        _answer(game.rules, rows, games, actions, draws_win, one_each, work, is_won)
    return Proofs(is_won, bool(work.counters[_DRAWS]))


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
