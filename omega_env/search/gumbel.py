"""Gumbel AlphaZero's search (Danihelka et al., 2022), over many games at once.

Each simulation walks every game's tree in compiled code, and the leaves go to the network
as one batch. Values are per player, and rolls are drawn from the search's own streams.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Floats, Ints, Row, Rows, Stream, Streams
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel, scratch
from omega_env.core import interface
from omega_env.core.game import Game
from omega_env.core.rng import below, mix, uniform
from omega_env.core.row import FINISHED, MAX_ACTIONS, PLAYER, STATUS, TO_ROLL, copy_row
from omega_env.search.trees import MAX_DEPTH, NO_CHILD, final_probabilities

#: From positions to their logits, with -inf for illegal actions, and shares by player.
Evaluate = Callable[[Rows], tuple[Floats, Floats]]

_LOGIT, _VISITS, _WINS = range(3)
_VISIT_OFFSET = 50.0  # the paper's c_visit
_MAX_FOREST_BYTES = 512 * 2**20


class Settings(NamedTuple):
    simulations: int
    considered: int = 16  # actions that the root tries at all
    value_scale: float = 0.5  # the paper's c_scale: how far values may overrule the policy
    noise: float = 1.0  # scale of the Gumbel noise; 0 plays the best that it finds


class SearchResult(NamedTuple):
    actions: Ints
    policy: Floats  # (games, actions): the improved policy, which is the training target
    win_probabilities: Floats  # (games, players)


class _Forest(NamedTuple):
    children: Array  # (games, nodes, width): the node after each action, or each face less 1
    edges: Floats  # (games, nodes, 3, width): logit, visits, and the mover's wins
    values: Floats  # (games, nodes): the network's share for the mover
    used: Ints  # (games,) nodes
    paths: Array  # (games, depth, 3): node, action and mover of each step of the latest walk
    depths: Ints  # (games,)
    noise: Floats  # (games, actions)


@functools.cache
def _halving_schedule(simulations: int, most_considered: int) -> Array:
    """For each number of candidates, how often the action tried at each simulation has been."""
    table = np.zeros((most_considered + 1, simulations), np.float32)
    table[1] = np.arange(simulations)
    for considered in range(2, most_considered + 1):
        phases = math.ceil(math.log2(considered))
        visits: list[int] = []
        left, done = considered, 0
        while len(visits) < simulations:
            for _ in range(max(1, simulations // (phases * left))):
                visits += [done] * left
                done += 1
            left = max(2, left // 2)
        table[considered] = visits[:simulations]
    return table


@helper
def _improve(rules: Rules, edges: Floats, value: float, scale: float, logits: Array) -> float:
    """Write the logits plus their scaled values, and return the node's visits."""
    total = most = weight = weighted = 0.0
    for action in range(rules.actions):
        visits = edges[_VISITS, action]
        if visits:
            prior = math.exp(edges[_LOGIT, action]) + 1e-30
            total += visits
            most = max(most, visits)
            weight += prior
            weighted += prior * edges[_WINS, action] / visits
    untried = (value + total * weighted / weight) / (1 + total) if total else value
    for action in range(rules.actions):
        visits = edges[_VISITS, action]
        probability = edges[_WINS, action] / visits if visits else untried
        logits[action] = edges[_LOGIT, action] + (_VISIT_OFFSET + most) * scale * probability
    return total


@inlined
def _softmax(rules: Rules, logits: Array) -> None:
    top, total = -np.inf, 0.0
    for action in range(rules.actions):
        top = max(top, logits[action])
    for action in range(rules.actions):
        logits[action] = math.exp(logits[action] - top)
        total += logits[action]
    for action in range(rules.actions):
        logits[action] /= total


@inlined
def _best_at_root(rules: Rules, edges: Floats, logits: Array, noise: Floats, visits: float) -> int:
    best, choice = -np.inf, 0
    for action in range(rules.actions):
        if edges[_VISITS, action] == visits and logits[action] + noise[action] > best:
            best, choice = logits[action] + noise[action], action
    return choice


@inlined
def _extra_or(rules: Rules, edges: Floats, choice: int) -> int:
    """An untried action that is no cell, such as a swap, if one is legal.

    It is legal so seldom that a policy which had not learnt its worth would never try it.
    """
    for action in range(rules.cells, rules.actions):
        if edges[_LOGIT, action] > -np.inf and edges[_VISITS, action] == 0:
            return action
    return choice


@inlined
def _best_within(rules: Rules, edges: Floats, logits: Array, total: float) -> int:
    """The action whose visits fall furthest short of the improved policy."""
    _softmax(rules, logits)
    best, choice = -np.inf, 0
    for action in range(rules.actions):
        shortfall = logits[action] - edges[_VISITS, action] / (1 + total)
        if shortfall > best and edges[_LOGIT, action] > -np.inf:
            best, choice = shortfall, action
    return choice


@inlined
def _child(forest: _Forest, game: int, node: int, choice: int) -> int:
    """The node after a choice, made if need be; NO_CHILD when the tree is full."""
    if (
        forest.children[game, node, choice] == NO_CHILD
        and forest.used[game] < forest.values.shape[1]
    ):
        forest.children[game, node, choice] = forest.used[game]
        forest.used[game] += 1
    return int(forest.children[game, node, choice])


@inlined
def _next_face(rules: Rules, edges: Floats, stream: Stream, earlier_rolls: int) -> int:
    """A chance node takes its faces in turn, from a random start that its siblings share.

    So the actions that the root compares have met the same luck.
    """
    start = np.int64(mix(stream[0] + np.uint64(earlier_rolls + 1)) >> np.uint64(32))
    edges[_VISITS, 0] += 1
    return int((start + np.int64(edges[_VISITS, 0])) % rules.faces)


@helper
def _walk(
    rules: Rules, forest: _Forest, game: int, scale: float, visits: float, row: Row, stream: Stream
) -> int:
    """Play down one tree to a position that it has not valued, and return that one's node."""
    logits = scratch(np.float64, MAX_ACTIONS)
    known = forest.used[game]
    node = depth = rolls = 0
    while True:
        if row[STATUS] == TO_ROLL:
            choice = _next_face(rules, forest.edges[game, node], stream, rolls)
            rolls += 1
            interface.apply_roll(rules, row, choice + 1)
        else:
            edges = forest.edges[game, node]
            total = _improve(rules, edges, forest.values[game, node], scale, logits)
            if depth == 0:
                choice = _best_at_root(rules, edges, logits, forest.noise[game], visits)
                if visits == 0 and total > 0:  # the policy's own choice has had its turn
                    choice = _extra_or(rules, edges, choice)
            else:
                choice = _best_within(rules, edges, logits, total)
            step = forest.paths[game, depth]
            step[0], step[1], step[2] = node, choice, row[PLAYER]
            depth += 1
            interface.play(rules, row, choice)
        forest.depths[game] = depth
        if row[STATUS] >= FINISHED:
            return NO_CHILD
        node = _child(forest, game, node, choice)
        if node == NO_CHILD:
            while row[STATUS] == TO_ROLL:
                interface.apply_roll(rules, row, 1 + below(stream, rules.faces))
            return NO_CHILD
        if row[STATUS] != TO_ROLL and (node >= known or depth == forest.paths.shape[1]):
            return node if node >= known else NO_CHILD


@kernel
def _descend(
    rules: Rules,
    forest: _Forest,
    roots: Rows,
    streams: Streams,
    scale: float,
    visits: Floats,
    leaves: Rows,
    nodes: Ints,
) -> None:
    for game in range(len(roots)):
        copy_row(roots[game], leaves[game])
        nodes[game] = _walk(rules, forest, game, scale, visits[game], leaves[game], streams[game])


@kernel
def _back_up(
    rules: Rules,
    forest: _Forest,
    leaves: Rows,
    nodes: Ints,
    logits: Floats,
    win_probabilities: Floats,
) -> None:
    for game in range(len(leaves)):
        leaf, node = leaves[game], nodes[game]
        if leaf[STATUS] >= FINISHED:
            final_probabilities(rules, leaf, win_probabilities[game])
        elif node != NO_CHILD or forest.depths[game] == 0:
            forest.values[game, node] = win_probabilities[game, leaf[PLAYER]]
            top = -np.inf
            for action in range(rules.actions):
                top = max(top, logits[game, action])
            for action in range(rules.actions):
                forest.edges[game, node, _LOGIT, action] = logits[game, action] - top
        for depth in range(forest.depths[game]):
            step = forest.paths[game, depth]
            forest.edges[game, step[0], _VISITS, step[1]] += 1
            forest.edges[game, step[0], _WINS, step[1]] += win_probabilities[game, step[2]]


@kernel
def _draw_noise(streams: Streams, drawn: Floats) -> None:
    for game in range(len(drawn)):
        for action in range(drawn.shape[1]):
            drawn[game, action] = -math.log(-math.log(uniform(streams[game])))


def noise(streams: Streams, actions: int) -> Floats:
    """Gumbel noise: the largest of logits plus this is a sample from their softmax."""
    drawn = np.empty((len(streams), actions), np.float32)
    _draw_noise(streams, drawn)
    return drawn


@kernel
def _conclude(rules: Rules, forest: _Forest, scale: float, actions: Ints, policy: Floats) -> None:
    for game in range(len(actions)):
        edges, logits = forest.edges[game, 0], policy[game]
        _improve(rules, edges, forest.values[game, 0], scale, logits)
        most = 0.0
        for action in range(rules.actions):
            most = max(most, edges[_VISITS, action])
        actions[game] = _best_at_root(rules, edges, logits, forest.noise[game], most)
        _softmax(rules, logits)


def search(
    game: Game, rows: Rows, streams: Streams, evaluate: Evaluate, settings: Settings
) -> SearchResult:
    """Search each position, in all of which someone must be to move."""
    width = max(game.actions, game.faces)
    wanted = 1 + settings.simulations * (2 if game.faces else 1)
    nodes = min(wanted, _MAX_FOREST_BYTES // (16 * width))
    at_once = _MAX_FOREST_BYTES // (16 * width * nodes)
    parts = [slice(first, first + at_once) for first in range(0, len(rows), at_once)]
    results = [_search(game, rows[p], streams[p], evaluate, settings, nodes) for p in parts]
    return SearchResult(*map(np.concatenate, zip(*results, strict=True)))


def _search(
    game: Game, rows: Rows, streams: Streams, evaluate: Evaluate, settings: Settings, nodes: int
) -> SearchResult:
    count, width, scale = len(rows), max(game.actions, game.faces), float(settings.value_scale)
    forest = _Forest(
        np.zeros((count, nodes, width), np.int32),
        np.zeros((count, nodes, 3, width), np.float32),
        np.zeros((count, nodes), np.float32),
        np.ones(count, np.int64),
        np.zeros((count, min(nodes, MAX_DEPTH), 3), np.int32),
        np.zeros(count, np.int64),
        noise(streams, game.actions) * np.float32(settings.noise),
    )
    leaves, leaf_nodes = rows.copy(), np.zeros(count, np.int64)
    logits, win_probabilities = (np.array(part, np.float32) for part in evaluate(rows))
    _back_up(game.rules, forest, leaves, leaf_nodes, logits, win_probabilities)

    candidates = np.minimum(np.isfinite(logits).sum(axis=1), settings.considered)
    schedule = _halving_schedule(settings.simulations, settings.considered)
    summed = win_probabilities.copy()
    for simulation in range(settings.simulations):
        visits = schedule[candidates, simulation]
        _descend(game.rules, forest, rows, streams, scale, visits, leaves, leaf_nodes)
        live = leaves[:, STATUS] < FINISHED
        if live.any():
            logits[live], win_probabilities[live] = evaluate(leaves[live])
        _back_up(game.rules, forest, leaves, leaf_nodes, logits, win_probabilities)
        summed += win_probabilities

    actions = np.empty(count, np.int64)
    _conclude(game.rules, forest, scale, actions, logits)
    return SearchResult(actions, logits, summed / np.float32(settings.simulations + 1))
