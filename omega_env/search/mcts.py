"""Monte Carlo tree search with random playouts: plain UCT, or our best without a network.

A simulation descends the tree, values the position that it reaches, and backs that value up.
The best search adds to UCT. RAVE credits an action with every playout that ends with its colour
on its cell. A game may bias little-tried actions by its heuristic, and estimate a position in
place of a playout. And without dice, wins and losses that the tree has proved are certain.

A chance node keeps a value for every face, and passes up their mean, not the one sample. The
luck of one roll is far larger than the difference between two moves, and would drown it.
Its `edges[player, face - 1]` are mean shares, and `edges[_SAMPLES]` count them.

A tree is flat arrays, with `width` the larger of the numbers of actions and of die faces.
Positions are not stored: each simulation replays its path from the root.
"""

import math
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Flags, Floats, Ints, Row, Rows, Stream, Streams
from omega_env.core import interface
from omega_env.core import row as slots
from omega_env.core.game import Game
from omega_env.core.rng import below, uniform
from omega_env.core.row import MAX_ACTIONS, MAX_PLAYERS, NOBODY, PLAYER, STATUS, copy_row
from omega_env.jit import helper, inlined, kernel, scratch
from omega_env.jit.dispatch import Rules
from omega_env.search.trees import MAX_DEPTH, NO_CHILD, final_probabilities

# What a node knows of each of its actions, as its mover sees them.
_STATISTICS = 6
_VISITS, _WINS, _RAVE_VISITS, _RAVE_WINS, _PRIOR, _PROOF = range(_STATISTICS)
_SAMPLES = MAX_PLAYERS  # at a chance node
# Values of _PROOF. They are added to scores, which they outweigh.
_WON, _OPEN, _LOST, _ILLEGAL = 8.0, 0.0, -8.0, -16.0

# The slots of `_Tree.counters`, by which a search goes on where it paused.
_GAME, _SIMULATIONS, _NODES, _BUDGET = range(4)
_SIMULATIONS_PER_CALL = 5000  # Python sees Ctrl-C only between calls

_MAX_TREE_BYTES = 512 * 2**20
_UCB1 = math.sqrt(2)
_UNTRIED = np.float32(4)  # above the UCB1 score of any action that was tried
_ONE = np.float32(1)
_INDEX_BITS, _SCORE_UNIT = 9, np.float32(2**17)


class _Settings(NamedTuple):
    simulations: int
    plain: bool
    uses_rave: bool
    exploration: float
    rave_bias: float
    heuristic_weight: float


class _Tree(NamedTuple):
    children: Array  # (nodes, width): the node after each action, or after each face less 1
    edges: Floats  # (nodes, statistics, width)
    totals: Array  # (nodes,): visits
    row: Row  # the position that a simulation has reached
    spare: Row
    counters: Ints


class _Path(NamedTuple):
    """One simulation's steps from the root."""

    nodes: Array
    choices: Array  # an action, or a face less 1
    movers: Array  # NOBODY for a roll
    colours: Array  # what the mover placed


class MctsResult(NamedTuple):
    actions: Ints
    visits: Floats  # (games, actions)
    action_values: Floats  # (games, actions): the mover's share after each, RAVE included
    win_probabilities: Floats  # (games, players)
    is_won: Flags  # (games, actions): proved to win


@helper
def _value_leaf(rules: Rules, row: Row, plain: bool, stream: Stream, shares: Floats) -> None:
    """Write each player's share, by `estimate_wins` or else by a playout. It uses up `row`."""
    if plain or not interface.estimate_wins(rules, row, shares):
        if row[STATUS] < slots.FINISHED:
            interface.play_out(rules, row, stream)
        final_probabilities(rules, row, shares)


@helper
def _open_chance(rules: Rules, row: Row, spare: Row, edges: Floats, stream: Stream) -> None:
    shares = scratch(np.float32, MAX_PLAYERS)
    for face in range(rules.faces):
        copy_row(row, spare)
        interface.apply_roll(rules, spare, face + 1)
        _value_leaf(rules, spare, False, stream, shares)
        edges[_SAMPLES, face] = 1
        for player in range(rules.players):
            edges[player, face] = shares[player]


@inlined
def _expect(rules: Rules, edges: Floats, shares: Floats) -> None:
    for player in range(rules.players):
        shares[player] = 0
        for face in range(rules.faces):
            shares[player] += edges[player, face] / rules.faces


@helper
def _open_node(
    rules: Rules, row: Row, spare: Row, settings: _Settings, edges: Floats, stream: Stream
) -> None:
    mask, shares = scratch(np.int8, MAX_ACTIONS), scratch(np.float32, MAX_PLAYERS)
    interface.mark_legal(rules, row, mask)
    copy_row(row, spare)
    has_estimate = not settings.plain and interface.estimate_wins(rules, spare, shares)
    guess, scatter = (float(shares[row[PLAYER]]), 0.001) if has_estimate else (0.5, 0.1)
    for action in range(rules.actions):
        edges[_VISITS, action] = edges[_WINS, action] = edges[_PRIOR, action] = 0.0
        edges[_PROOF, action] = _OPEN if mask[action] else _ILLEGAL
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
def _rank(score: np.float32, action: int) -> np.int32:
    """A score between -32 and 32 and its action as one integer, since their maximum vectorises."""
    return np.int32(np.int32(score * _SCORE_UNIT) << _INDEX_BITS | action)


@inlined
def _select(rules: Rules, settings: _Settings, edges: Floats, total: int) -> int:
    exploration = np.float32(settings.exploration * math.sqrt(math.log(total + 1)))
    rave_bias = np.float32(settings.rave_bias)
    best = np.int32(-(2**31))
    if settings.plain:
        for action in range(rules.actions):
            visits = edges[_VISITS, action]
            tried = edges[_WINS, action] / visits + exploration / np.sqrt(visits)
            score = tried if visits else _UNTRIED + edges[_RAVE_WINS, action] + exploration
            best = max(best, _rank(score + edges[_PROOF, action], action))
    else:
        for action in range(rules.actions):
            bonus = (exploration + edges[_PRIOR, action]) / np.sqrt(edges[_VISITS, action] + _ONE)
            score = _blended_value(edges, action, rave_bias) + bonus
            best = max(best, _rank(score + edges[_PROOF, action], action))
    return best & (1 << _INDEX_BITS) - 1  # type: ignore[return-value]


@inlined
def _prove(rules: Rules, edges: Floats, action: int, mover: int, winner: int) -> int:
    """Record that `winner` wins for certain after `action`, and return who does at the node."""
    edges[_PROOF, action] = _WON if winner == mover else _LOST
    if winner == mover:
        return mover
    for other in range(rules.actions):
        if edges[_PROOF, other] >= _OPEN:
            return NOBODY
    return winner if rules.players == 2 else NOBODY


@inlined
def _descend(
    rules: Rules, settings: _Settings, tree: _Tree, path: _Path, stream: Stream
) -> tuple[int, int]:
    """Play `tree.row` from the root to an untried action, or as far as the game or tree goes.

    Returns the length of the path, and the chance node that it has ended by opening, or NO_CHILD.
    """
    children, edges, totals, row, spare, counters = tree
    node = depth = 0
    while True:
        is_roll = row[STATUS] == slots.TO_ROLL
        if node == counters[_NODES]:
            counters[_NODES] += 1
            totals[node] = 0
            for slot in range(children.shape[1]):
                children[node, slot] = NO_CHILD
            if not is_roll:
                _open_node(rules, row, spare, settings, edges[node], stream)
            elif not settings.plain:
                _open_chance(rules, row, spare, edges[node], stream)
                return depth, node
        if is_roll:
            choice, is_untried = below(stream, rules.faces), False
            path.movers[depth] = NOBODY
            interface.apply_roll(rules, row, choice + 1)
        else:
            choice = _select(rules, settings, edges[node], totals[node])
            is_untried = edges[node, _VISITS, choice] == 0
            path.movers[depth] = row[PLAYER]
            path.colours[depth] = interface.placed_colour(rules, row)
            interface.play(rules, row, choice)
        path.nodes[depth], path.choices[depth] = node, choice
        depth += 1
        if is_untried or row[STATUS] >= slots.FINISHED or depth == MAX_DEPTH:
            return depth, NO_CHILD
        if children[node, choice] == NO_CHILD:
            if counters[_NODES] == len(totals):  # the tree is full
                return depth, NO_CHILD
            children[node, choice] = counters[_NODES]
        node = children[node, choice]


@inlined
def _back_up(
    rules: Rules,
    settings: _Settings,
    tree: _Tree,
    path: _Path,
    depth: int,
    values: Floats,
    sure_winner: int,
) -> int:
    """Credit each step with the leaf's value, and return who is sure to win at the root."""
    for step in range(depth - 1, -1, -1):
        node, choice, mover = path.nodes[step], path.choices[step], path.movers[step]
        edges = tree.edges[node]
        if mover == NOBODY:
            if not settings.plain:
                edges[_SAMPLES, choice] += 1
                for player in range(rules.players):
                    error = values[player] - edges[player, choice]
                    edges[player, choice] += error / edges[_SAMPLES, choice]
                _expect(rules, edges, values)
            continue
        tree.totals[node] += 1
        edges[_VISITS, choice] += _ONE
        edges[_WINS, choice] += values[mover]
        if settings.uses_rave:
            board, colour, share = tree.row[slots.BOARD :], path.colours[step], values[mover]
            for cell in range(rules.cells):
                hit = np.float32(board[cell] == colour)
                edges[_RAVE_VISITS, cell] += hit
                edges[_RAVE_WINS, cell] += hit * share
        if sure_winner != NOBODY:
            sure_winner = _prove(rules, edges, choice, mover, sure_winner)
    return sure_winner


@helper
def _grow_tree(
    rules: Rules, root: Row, settings: _Settings, tree: _Tree, stream: Stream, root_values: Floats
) -> bool:
    """Go on with the search of `root`, and say whether it ended within the budget."""
    row, counters = tree.row, tree.counters
    path = _Path(
        scratch(np.int32, MAX_DEPTH),
        scratch(np.int32, MAX_DEPTH),
        scratch(np.int16, MAX_DEPTH),
        scratch(np.int16, MAX_DEPTH),
    )
    shares = scratch(np.float32, MAX_PLAYERS)

    for simulation in range(counters[_SIMULATIONS], settings.simulations):
        if not counters[_BUDGET]:
            counters[_SIMULATIONS] = simulation
            return False
        counters[_BUDGET] -= 1

        copy_row(root, row)
        depth, chance_node = _descend(rules, settings, tree, path, stream)
        sure_winner = NOBODY if settings.plain or rules.faces else row[slots.WINNER]
        if chance_node == NO_CHILD:
            _value_leaf(rules, row, settings.plain, stream, shares)
        else:
            _expect(rules, tree.edges[chance_node], shares)
        sure_winner = _back_up(rules, settings, tree, path, depth, shares, sure_winner)

        if sure_winner != NOBODY:
            for player in range(rules.players):
                root_values[player] = player == sure_winner
            break
        for player in range(rules.players):
            error = shares[player] - root_values[player]
            root_values[player] += error / (simulation + 1)
    counters[_SIMULATIONS] = counters[_NODES] = 0
    return True


@inlined
def _report(rules: Rules, settings: _Settings, root: Floats, result: MctsResult, game: int) -> None:
    """The best action is a proved win, or else the most visited that is no proved loss."""
    best = -np.inf
    for action in range(rules.actions):
        proof = root[_PROOF, action]
        value = _blended_value(root, action, np.float32(settings.rave_bias))
        result.visits[game, action] = root[_VISITS, action]
        result.action_values[game, action] = value if proof == _OPEN else proof == _WON
        result.is_won[game, action] = proof == _WON
        merit = proof * settings.simulations + root[_VISITS, action] + value
        if merit > best:
            best = merit
            result.actions[game] = action


@kernel
def _search(
    rules: Rules, rows: Rows, streams: Streams, settings: _Settings, tree: _Tree, out: MctsResult
) -> None:
    for game in range(tree.counters[_GAME], len(rows)):
        values = out.win_probabilities[game]
        if not _grow_tree(rules, rows[game], settings, tree, streams[game], values):
            return
        _report(rules, settings, tree.edges[0], out, game)
        tree.counters[_GAME] += 1


def _settings_for(game: Game, simulations: int, plain: bool) -> _Settings:
    if plain:
        return _Settings(simulations, True, False, _UCB1, rave_bias=0.0, heuristic_weight=0.0)
    style = game.search_style
    weights = float(style.exploration), float(style.rave_bias or 0), float(style.heuristic_weight)
    return _Settings(simulations, False, style.rave_bias is not None, *weights)


def search(
    game: Game, rows: Rows, streams: Streams, simulations: int, plain: bool = False
) -> MctsResult:
    """Search each position, in all of which someone must be to move."""
    settings, width = _settings_for(game, simulations, plain), max(game.actions, game.faces)
    node_bytes = 4 * (1 + _STATISTICS) * width
    # A simulation adds at most one node for a move, and as a rule one for the roll before it.
    nodes = min(simulations * (2 if game.faces else 1), _MAX_TREE_BYTES // node_bytes)
    tree = _Tree(
        children=np.empty((nodes, width), np.int32),
        edges=np.empty((nodes, _STATISTICS, width), np.float32),
        totals=np.empty(nodes, np.int32),
        row=game.start(),
        spare=game.start(),
        counters=np.zeros(4, np.int64),
    )
    result = MctsResult(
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
