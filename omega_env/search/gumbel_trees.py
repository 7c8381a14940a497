"""The trees of the Gumbel search, and one simulation's way down a tree and back up it.

The words are those of the paper and of mctx. An action's completed Q-value is its mean result, or
if it is unvisited the node's mixed value. The improved policy is the softmax of each logit plus
its completed Q-value, scaled. The root picks by sequential halving, and any other node takes the
action whose visits fall furthest short of the improved policy.
"""

import math
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Row, Stream
from omega_env.core import interface
from omega_env.core.rng import below, mix
from omega_env.core.row import FINISHED, MAX_ACTIONS, PLAYER, STATUS, TO_ROLL
from omega_env.jit import helper, inlined, kernel, scratch
from omega_env.jit.dispatch import Rules
from omega_env.search.trees import NO_CHILD, final_probabilities

LOGIT, VISITS, WINS = range(3)
_LIKELIEST, _ODDS = range(2)
_VISIT_OFFSET = 50.0  # the paper's c_visit

# The two ends of a schedule: the root is still to be valued, and no simulation is left.
AT_ROOT, GROWN = -1.0, -2.0


class Forest(NamedTuple):
    """A tree for each game. Games that share one must each keep to a branch of it."""

    children: Array  # (trees, nodes, width): the node after each action, or each face less 1
    edges: Floats  # (trees, nodes, 3, width): the prior logit, visits, and the mover's wins
    values: Floats  # (trees, nodes): the network's win probability for the mover
    visited: Array  # (trees, nodes, width): the actions that have had a visit
    visited_count: Array  # (trees, nodes)
    unvisited: Array  # (trees, nodes, 2): what `_summarise_unvisited` writes, or 0 if stale
    tree_of: Ints  # (games,)
    used: Ints  # (games,) nodes
    noise: Floats  # (games, actions): the root's Gumbel noise
    value_sums: Array  # (games, players): over every position that has been valued
    simulations: Ints  # (games,) run so far, of which the root's own valuing is the first
    considered: Ints  # (games,) actions that the root tries
    schedule: Floats  # by those two: how many visits the root's next action must have had
    scale: float  # of the values against the logits


class Reached(NamedTuple):
    """Where a simulation ended."""

    node: int  # or NO_CHILD for the root, and for a position that gets no node
    depth: int
    path: Array  # the node, action and mover of each step


@inlined
def considered_visit(forest: Forest, game: int) -> float:
    """The visits of the root's next action. Simulations with equal ones take different actions."""
    return float(forest.schedule[forest.considered[game], forest.simulations[game]])


class _Completion(NamedTuple):
    """What completes and scales the Q-values of one node."""

    visits: float
    mixed_value: float  # the node's value, mixed with its visited actions' Q-values
    weight: float  # of a value against a logit


@inlined
def _visit(forest: Forest, tree: int, node: int, action: int) -> None:
    if not forest.edges[tree, node, VISITS, action]:
        forest.visited[tree, node, forest.visited_count[tree, node]] = action
        forest.visited_count[tree, node] += 1
        forest.unvisited[tree, node, _ODDS] = 0
    forest.edges[tree, node, VISITS, action] += 1


@inlined
def _completion(forest: Forest, tree: int, node: int) -> _Completion:
    edges, value = forest.edges[tree, node], forest.values[tree, node]
    total = most = weight = weighted = 0.0
    for action in forest.visited[tree, node, : forest.visited_count[tree, node]]:
        visits, prior = edges[VISITS, action], math.exp(edges[LOGIT, action]) + 1e-30
        total += visits
        most = max(most, visits)
        weight += prior
        weighted += prior * edges[WINS, action] / visits
    mixed = (value + total * weighted / weight) / (1 + total) if total else value
    return _Completion(total, mixed, (_VISIT_OFFSET + most) * forest.scale)


@inlined
def _improved_logit(edges: Floats, completion: _Completion, action: int) -> float:
    visits = edges[VISITS, action]
    q_value = edges[WINS, action] / visits if visits else completion.mixed_value
    return float(edges[LOGIT, action] + completion.weight * q_value)


@helper
def _improve_root(rules: Rules, forest: Forest, tree: int, logits: Array) -> float:
    """Write every action's improved logit, and return the root's visits."""
    edges, completion = forest.edges[tree, 0], _completion(forest, tree, 0)
    for action in range(rules.actions):
        logits[action] = _improved_logit(edges, completion, action)
    return completion.visits


@inlined
def _softmax(logits: Array) -> None:
    top, total = -np.inf, 0.0
    for index in range(len(logits)):
        top = max(top, logits[index])
    for index in range(len(logits)):
        logits[index] = math.exp(logits[index] - top) if logits[index] > -np.inf else 0
        total += logits[index]
    for index in range(len(logits)):
        logits[index] /= total


@inlined
def _root_action(rules: Rules, edges: Floats, logits: Array, noise: Floats, visits: float) -> int:
    best, choice = -np.inf, 0
    for action in range(rules.actions):
        if edges[VISITS, action] == visits and logits[action] + noise[action] > best:
            best, choice = logits[action] + noise[action], action
    return choice


@inlined
def _unvisited_extra_or(rules: Rules, edges: Floats, choice: int) -> int:
    """An unvisited action that is no cell, such as a swap, if one is legal.

    It is legal so seldom that a policy which had not learnt its worth would never try it.
    """
    for action in range(rules.cells, rules.actions):
        if edges[LOGIT, action] > -np.inf and edges[VISITS, action] == 0:
            return action
    return choice


@inlined
def _summarise_unvisited(rules: Rules, edges: Floats, unvisited: Array) -> None:
    """Write the likeliest unvisited action, and all unvisited actions' odds over its own."""
    top, odds = -np.inf, 0.0
    for action in range(rules.actions):
        if edges[VISITS, action] == 0 and edges[LOGIT, action] > top:
            top, unvisited[_LIKELIEST] = edges[LOGIT, action], action
    for action in range(rules.actions):
        if edges[VISITS, action] == 0 and edges[LOGIT, action] > -np.inf:
            odds += math.exp(edges[LOGIT, action] - top)
    unvisited[_ODDS] = odds


@inlined
def _interior_action(rules: Rules, forest: Forest, tree: int, node: int) -> int:
    """Unvisited actions share one Q-value, so only the likeliest competes, and all are summed."""
    edges, unvisited = forest.edges[tree, node], forest.unvisited[tree, node]
    visited = forest.visited[tree, node, : forest.visited_count[tree, node]]
    completion = _completion(forest, tree, node)
    shares = scratch(np.float64, MAX_ACTIONS)
    if not unvisited[_ODDS]:
        _summarise_unvisited(rules, edges, unvisited)
    for index in range(len(visited)):
        shares[index] = _improved_logit(edges, completion, visited[index])
    best, choice = -np.inf, int(unvisited[_LIKELIEST])
    if unvisited[_ODDS]:
        likeliest = _improved_logit(edges, completion, choice)
        shares[len(visited)] = likeliest + math.log(unvisited[_ODDS])
        _softmax(shares[: len(visited) + 1])
        best = shares[len(visited)] / unvisited[_ODDS]
    else:
        _softmax(shares[: len(visited)])
    for index in range(len(visited)):
        shortfall = shares[index] - edges[VISITS, visited[index]] / (1 + completion.visits)
        if shortfall > best or (shortfall == best and visited[index] < choice):
            best, choice = shortfall, int(visited[index])
    return choice


@inlined
def _child(forest: Forest, game: int, node: int, choice: int) -> int:
    """The node after a choice, made if need be; NO_CHILD when the tree is full."""
    children = forest.children[forest.tree_of[game], node]
    if children[choice] == NO_CHILD and forest.used[game] < forest.values.shape[1]:
        children[choice] = forest.used[game]
        forest.used[game] += 1
    return int(children[choice])


@inlined
def _next_face(rules: Rules, edges: Floats, stream: Stream, earlier_rolls: int) -> int:
    """A chance node takes its faces in turn, from a random start that its siblings share.

    So the actions that the root compares have met the same luck.
    """
    start = np.int64(mix(stream[0] + np.uint64(earlier_rolls + 1)) >> np.uint64(32))
    edges[VISITS, 0] += 1
    return int((start + np.int64(edges[VISITS, 0])) % rules.faces)


@helper
def simulate(
    rules: Rules, forest: Forest, game: int, row: Row, stream: Stream, path: Array
) -> Reached:
    """Play `row` down a tree to a position that it has not valued, and count the visits."""
    tree, logits = forest.tree_of[game], scratch(np.float64, MAX_ACTIONS)
    known, visits = forest.used[game], considered_visit(forest, game)
    forest.simulations[game] += 1
    if visits == AT_ROOT:
        return Reached(NO_CHILD, 0, path)
    node = depth = rolls = 0
    while True:
        edges = forest.edges[tree, node]
        if row[STATUS] == TO_ROLL:
            choice = _next_face(rules, edges, stream, rolls)
            rolls += 1
            interface.apply_roll(rules, row, choice + 1)
        else:
            if depth == 0:
                total = _improve_root(rules, forest, tree, logits)
                choice = _root_action(rules, edges, logits, forest.noise[game], visits)
                # Once the policy's own choice has had its turn:
                if visits == 0 and total > 0 and choice < rules.cells:
                    choice = _unvisited_extra_or(rules, edges, choice)
            else:
                choice = _interior_action(rules, forest, tree, node)
            _visit(forest, tree, node, choice)
            path[depth, 0], path[depth, 1], path[depth, 2] = node, choice, row[PLAYER]
            depth += 1
            interface.play(rules, row, choice)
        if row[STATUS] >= FINISHED:
            return Reached(NO_CHILD, depth, path)
        # Widened, since newer Pythons compile each arm of the last return's `if` apart.
        node = int(np.int64(_child(forest, game, node, choice)))
        if node == NO_CHILD:
            while row[STATUS] == TO_ROLL:
                interface.apply_roll(rules, row, 1 + below(stream, rules.faces))
            return Reached(NO_CHILD, depth, path)
        if row[STATUS] != TO_ROLL and (node >= known or depth == len(path)):
            return Reached(node if node >= known else NO_CHILD, depth, path)


@helper
def backward(
    rules: Rules, forest: Forest, game: int, leaf: Row, end: Reached, logits: Floats, wins: Floats
) -> None:
    """Take in what the network said of the `leaf`, which is not read if the game is over."""
    tree = forest.tree_of[game]
    if leaf[STATUS] >= FINISHED:
        final_probabilities(rules, leaf, wins)
    elif end.node != NO_CHILD or end.depth == 0:
        forest.values[tree, end.node] = wins[leaf[PLAYER]]
        top, legal = -np.inf, 0
        for action in range(rules.actions):
            top = max(top, logits[action])
            legal += logits[action] > -np.inf
        for action in range(rules.actions):
            forest.edges[tree, end.node, LOGIT, action] = logits[action] - top
        if end.depth == 0:
            forest.considered[game] = min(legal, len(forest.schedule) - 1)
    for step in range(end.depth):
        forest.edges[tree, end.path[step, 0], WINS, end.path[step, 1]] += wins[end.path[step, 2]]
    for player in range(rules.players):
        forest.value_sums[game, player] += wins[player]


@kernel
def policy_output(
    rules: Rules, forest: Forest, actions: Ints, policy: Floats, values: Floats
) -> None:
    for game in range(len(actions)):
        tree = forest.tree_of[game]
        edges, logits = forest.edges[tree, 0], policy[game]
        _improve_root(rules, forest, tree, logits)
        most = 0.0
        for action in range(rules.actions):
            most = max(most, edges[VISITS, action])
            values[game, action] = edges[WINS, action] / edges[VISITS, action]
        actions[game] = _root_action(rules, edges, logits, forest.noise[game], most)
        _softmax(logits)
