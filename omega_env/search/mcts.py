"""Monte Carlo tree search with random playouts: plain UCT, or our best without a network.

The best adds to UCT. RAVE credits an action with every playout that ends with its colour on
its cell. A game may bias little-tried actions by its heuristic, and judge a position in place
of a playout. And without dice, wins and losses that the tree has proved are backed up as certain.

A tree is flat arrays, with `width` the larger of the numbers of actions and of die faces.
Positions are not stored: each simulation replays its path from the root.
"""

import math
from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Flags, Floats, Ints, Row, Rows, Stream, Streams
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel, scratch
from omega_env.core import interface
from omega_env.core.game import Game
from omega_env.core.rng import below, uniform
from omega_env.core.row import (
    BOARD,
    FINISHED,
    MAX_ACTIONS,
    MAX_PLAYERS,
    NOBODY,
    PLAYER,
    STATUS,
    TO_ROLL,
    WINNER,
    copy_row,
)
from omega_env.search.chance import add_sample, expect, open_chance, value_leaf
from omega_env.search.trees import MAX_DEPTH, NO_CHILD, rank, ranked_action

_VISITS, _WINS, _RAVE_VISITS, _RAVE_WINS, _PRIOR, _VERDICT = range(6)
# Values of _VERDICT. They are added to scores, which they outweigh.
_WON, _OPEN, _LOST, _ILLEGAL = 8.0, 0.0, -8.0, -16.0

# The slots of `_Tree.counters`, by which a search goes on where it paused.
_GAME, _SIMULATIONS, _NODES, _BUDGET = range(4)
_SIMULATIONS_PER_CALL = 5000  # Python sees Ctrl-C only between calls

_MAX_TREE_BYTES = 512 * 2**20
_UCB1 = math.sqrt(2)
_UNTRIED = np.float32(4)  # above the UCB1 score of any action that was tried
_ONE = np.float32(1)


class Settings(NamedTuple):
    simulations: int
    plain: bool
    uses_rave: bool
    exploration: float
    rave_bias: float
    heuristic_weight: float


class _Tree(NamedTuple):
    children: Array  # (nodes, width): the node after each action, or after each face less 1
    edges: Floats  # (nodes, 6, width): the figures named above, as the node's mover sees them
    totals: Array  # (nodes,): visits
    row: Row  # the position that a simulation has reached
    spare: Row
    counters: Ints


class SearchResult(NamedTuple):
    actions: Ints
    visits: Floats  # (games, actions)
    action_values: Floats  # (games, actions): the mover's share after each, RAVE included
    win_probabilities: Floats  # (games, players)
    is_won: Flags  # (games, actions): proved to win


@helper
def _open_node(
    rules: Rules, row: Row, spare: Row, settings: Settings, edges: Floats, stream: Stream
) -> None:
    mask, win_probabilities = scratch(np.int8, MAX_ACTIONS), scratch(np.float32, MAX_PLAYERS)
    interface.mark_legal(rules, row, mask)
    copy_row(row, spare)
    is_judged = not settings.plain and interface.estimate_wins(rules, spare, win_probabilities)
    guess, scatter = (float(win_probabilities[row[PLAYER]]), 0.001) if is_judged else (0.5, 0.1)
    for action in range(rules.actions):
        edges[_VISITS, action] = edges[_WINS, action] = edges[_PRIOR, action] = 0.0
        edges[_VERDICT, action] = _OPEN if mask[action] else _ILLEGAL
        # One imaginary playout with a scattered result puts equal actions in a random order.
        edges[_RAVE_VISITS, action] = 1.0
        edges[_RAVE_WINS, action] = guess + scatter * uniform(stream)
    if settings.heuristic_weight:
        ratings = scratch(np.float64, MAX_ACTIONS)
        interface.rate_heuristically(rules, row, ratings)
        best = -np.inf
        for action in range(rules.actions):
            if mask[action]:
                best = max(best, ratings[action])
        for action in range(rules.actions):
            if mask[action]:
                edges[_PRIOR, action] = settings.heuristic_weight * max(ratings[action] - best, -1)


@inlined
def _blended_value(edges: Floats, action: int, rave_bias: np.float32) -> np.float32:
    """The action's own win rate and its RAVE rate, weighted as Gelly and Silver derive."""
    rave_visits = edges[_RAVE_VISITS, action]
    weight = _ONE + rave_bias * rave_visits
    wins = weight * edges[_WINS, action] + edges[_RAVE_WINS, action]
    return np.float32(wins / (weight * edges[_VISITS, action] + rave_visits))


@inlined
def _select(rules: Rules, settings: Settings, edges: Floats, total: int) -> int:
    urge = np.float32(settings.exploration * math.sqrt(math.log(total + 1)))
    rave_bias = np.float32(settings.rave_bias)
    best = np.int32(-(2**31))
    if settings.plain:
        for action in range(rules.actions):
            visits = edges[_VISITS, action]
            tried = edges[_WINS, action] / visits + urge / np.sqrt(visits)
            score = tried if visits else _UNTRIED + edges[_RAVE_WINS, action] + urge
            best = max(best, rank(score + edges[_VERDICT, action], action))
    else:
        for action in range(rules.actions):
            bonus = (urge + edges[_PRIOR, action]) / np.sqrt(edges[_VISITS, action] + _ONE)
            score = _blended_value(edges, action, rave_bias) + bonus
            best = max(best, rank(score + edges[_VERDICT, action], action))
    return ranked_action(best)


@inlined
def _prove(rules: Rules, edges: Floats, action: int, mover: int, winner: int) -> int:
    """Record that `winner` wins for certain after `action`, and return who does at the node."""
    edges[_VERDICT, action] = _WON if winner == mover else _LOST
    if winner == mover:
        return mover
    for other in range(rules.actions):
        if edges[_VERDICT, other] >= _OPEN:
            return NOBODY
    return winner if rules.players == 2 else NOBODY


@inlined
def _credit_cells(
    rules: Rules, board: Row, colour: int, probability: np.float32, edges: Floats
) -> None:
    for cell in range(rules.cells):
        hit = np.float32(board[cell] == colour)
        edges[_RAVE_VISITS, cell] += hit
        edges[_RAVE_WINS, cell] += hit * probability


@helper
def _grow_tree(
    rules: Rules, root: Row, settings: Settings, tree: _Tree, stream: Stream, root_values: Floats
) -> bool:
    """Go on with the search of `root`, and say whether it ended within the budget."""
    children, edges, totals, row, spare, counters = tree
    nodes, choices = scratch(np.int32, MAX_DEPTH), scratch(np.int32, MAX_DEPTH)
    movers, colours = scratch(np.int16, MAX_DEPTH), scratch(np.int16, MAX_DEPTH)
    win_probabilities = scratch(np.float32, MAX_PLAYERS)
    used = counters[_NODES]

    for simulation in range(counters[_SIMULATIONS], settings.simulations):
        if not counters[_BUDGET]:
            counters[_SIMULATIONS], counters[_NODES] = simulation, used
            return False
        counters[_BUDGET] -= 1
        copy_row(root, row)
        node = depth = 0
        is_expected = False  # whether the walk ends by opening a chance node
        while True:
            is_roll = row[STATUS] == TO_ROLL
            if node == used:
                used += 1
                totals[node] = 0
                for slot in range(children.shape[1]):
                    children[node, slot] = NO_CHILD
                if not is_roll:
                    _open_node(rules, row, spare, settings, edges[node], stream)
                elif not settings.plain:
                    open_chance(rules, row, spare, edges[node], stream)
                    is_expected = True
                    break
            if is_roll:
                choice = below(stream, rules.faces)
                movers[depth] = NOBODY
                interface.apply_roll(rules, row, choice + 1)
                is_new = False
            else:
                choice = _select(rules, settings, edges[node], totals[node])
                movers[depth], colours[depth] = row[PLAYER], interface.placed_colour(rules, row)
                interface.play(rules, row, choice)
                is_new = edges[node, _VISITS, choice] == 0
            nodes[depth], choices[depth] = node, choice
            depth += 1
            if is_new or row[STATUS] >= FINISHED or depth == MAX_DEPTH:
                break
            if children[node, choice] == NO_CHILD:
                if used == len(totals):
                    break
                children[node, choice] = used
            node = children[node, choice]

        certain = NOBODY if settings.plain or rules.faces else row[WINNER]
        if is_expected:
            expect(rules, edges[node], win_probabilities)
        else:
            value_leaf(rules, row, settings.plain, stream, win_probabilities)

        for step in range(depth - 1, -1, -1):
            here, choice, mover = edges[nodes[step]], choices[step], movers[step]
            if mover == NOBODY:
                if not settings.plain:
                    add_sample(rules, here, choice, win_probabilities)
                    expect(rules, here, win_probabilities)
                continue
            totals[nodes[step]] += 1
            here[_VISITS, choice] += _ONE
            here[_WINS, choice] += win_probabilities[mover]
            if settings.uses_rave:
                _credit_cells(rules, row[BOARD:], colours[step], win_probabilities[mover], here)
            if certain != NOBODY:
                certain = _prove(rules, here, choice, mover, certain)

        for player in range(rules.players):
            root_values[player] += (win_probabilities[player] - root_values[player]) / (
                simulation + 1
            )
        if certain != NOBODY:
            for player in range(rules.players):
                root_values[player] = player == certain
            break
    counters[_SIMULATIONS] = counters[_NODES] = 0
    return True


@kernel
def _search(
    rules: Rules,
    rows: Rows,
    streams: Streams,
    settings: Settings,
    tree: _Tree,
    result: SearchResult,
) -> None:
    root = tree.edges[0]
    for game in range(tree.counters[_GAME], len(rows)):
        values = result.win_probabilities[game]
        if not _grow_tree(rules, rows[game], settings, tree, streams[game], values):
            return
        tree.counters[_GAME] += 1
        best = -np.inf
        for action in range(rules.actions):
            verdict = root[_VERDICT, action]
            value = _blended_value(root, action, np.float32(settings.rave_bias))
            result.visits[game, action] = root[_VISITS, action]
            result.action_values[game, action] = value if verdict == _OPEN else verdict == _WON
            result.is_won[game, action] = verdict == _WON
            merit = verdict * settings.simulations + root[_VISITS, action] + value
            if merit > best:
                best = merit
                result.actions[game] = action


def search(
    game: Game, rows: Rows, streams: Streams, simulations: int, plain: bool = False
) -> SearchResult:
    """Search each position, in all of which someone must be to move."""
    style = game.search_style
    if plain:
        settings = Settings(simulations, True, False, _UCB1, 0.0, 0.0)
    else:
        weights = style.exploration, style.rave_bias or 0, style.heuristic_weight
        settings = Settings(simulations, False, style.rave_bias is not None, *map(float, weights))
    width = max(game.actions, game.faces)
    # A simulation adds at most one node for a move, and as a rule one for the roll before it.
    nodes = min(simulations * (2 if game.faces else 1), _MAX_TREE_BYTES // (28 * width))
    tree = _Tree(
        np.empty((nodes, width), np.int32),
        np.empty((nodes, 6, width), np.float32),
        np.empty(nodes, np.int32),
        game.start(),
        game.start(),
        np.zeros(4, np.int64),
    )
    result = SearchResult(
        np.empty(len(rows), np.int64),
        np.empty((len(rows), game.actions), np.float32),
        np.empty((len(rows), game.actions), np.float32),
        np.zeros((len(rows), game.players), np.float32),
        np.empty((len(rows), game.actions), np.bool_),
    )
    while tree.counters[_GAME] < len(rows):
        tree.counters[_BUDGET] = _SIMULATIONS_PER_CALL
        _search(game.rules, rows, streams, settings, tree, result)
    return result
