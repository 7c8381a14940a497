"""The trees of the Gumbel search, and one simulation's way down a tree and back up it.

Between two halvings, each remaining candidate gets the same number of simulations, and none of
them reads what another candidate's have found. So each candidate's branch can grow by itself.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Row, Stream
from omega_env.core import interface
from omega_env.core.game import Game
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
    """A tree for each game."""

    children: Array  # (games, nodes, width): the node after each action, or each face less 1
    edges: Floats  # (games, nodes, 3, width): logit, visits, and the mover's wins
    values: Floats  # (games, nodes): the network's win probability for the mover
    tries: Array  # (games, nodes): how many actions have had a visit
    tried: Array  # (games, nodes, width): and which
    untried: Array  # (games, nodes, 2): what `_note_untried` writes, or 0 once that is stale
    used: Ints  # (games,) nodes
    noise: Floats  # (games, actions)
    summed: Array  # (games, players): the win probabilities of every position valued so far
    done: Ints  # (games,) simulations, the root's own valuing being the first
    candidates: Ints  # (games,) actions that the root tries
    schedule: Floats  # by candidates and `done`: how often the action to try has been tried
    scale: float  # of the values against the logits


class Walk(NamedTuple):
    """Where a simulation ended."""

    node: int  # or NO_CHILD for the root, and for a position that gets no node
    depth: int


@inlined
def visits_due(forest: Forest, game: int) -> float:
    """Simulations with one figure go down different branches, so none waits for another."""
    return float(forest.schedule[forest.candidates[game], forest.done[game]])


class _Tally(NamedTuple):
    """Of the visits from one node."""

    visits: float
    untried_value: float  # what an action that has had none is taken to be worth
    weight: float  # of a value against a logit


@inlined
def _visit(forest: Forest, game: int, node: int, action: int) -> None:
    if not forest.edges[game, node, VISITS, action]:
        forest.tried[game, node, forest.tries[game, node]] = action
        forest.tries[game, node] += 1
        forest.untried[game, node, _ODDS] = 0
    forest.edges[game, node, VISITS, action] += 1


@inlined
def _tally(forest: Forest, game: int, node: int) -> _Tally:
    edges, value = forest.edges[game, node], forest.values[game, node]
    total = most = weight = weighted = 0.0
    for action in forest.tried[game, node, : forest.tries[game, node]]:
        visits, prior = edges[VISITS, action], math.exp(edges[LOGIT, action]) + 1e-30
        total += visits
        most = max(most, visits)
        weight += prior
        weighted += prior * edges[WINS, action] / visits
    untried = (value + total * weighted / weight) / (1 + total) if total else value
    return _Tally(total, untried, (_VISIT_OFFSET + most) * forest.scale)


@inlined
def _improved(edges: Floats, tally: _Tally, action: int) -> float:
    """The action's logit plus its scaled value."""
    visits = edges[VISITS, action]
    probability = edges[WINS, action] / visits if visits else tally.untried_value
    return float(edges[LOGIT, action] + tally.weight * probability)


@helper
def _improve_root(rules: Rules, forest: Forest, game: int, logits: Array) -> float:
    """Write every action's improved logit, and return the root's visits."""
    edges, tally = forest.edges[game, 0], _tally(forest, game, 0)
    for action in range(rules.actions):
        logits[action] = _improved(edges, tally, action)
    return tally.visits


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
def _best_at_root(rules: Rules, edges: Floats, logits: Array, noise: Floats, visits: float) -> int:
    best, choice = -np.inf, 0
    for action in range(rules.actions):
        if edges[VISITS, action] == visits and logits[action] + noise[action] > best:
            best, choice = logits[action] + noise[action], action
    return choice


@inlined
def _extra_or(rules: Rules, edges: Floats, choice: int) -> int:
    """An untried action that is no cell, such as a swap, if one is legal.

    It is legal so seldom that a policy which had not learnt its worth would never try it.
    """
    for action in range(rules.cells, rules.actions):
        if edges[LOGIT, action] > -np.inf and edges[VISITS, action] == 0:
            return action
    return choice


@inlined
def _note_untried(rules: Rules, edges: Floats, untried: Array) -> None:
    """Write the likeliest untried action, and all untried actions' odds over its own."""
    top, odds = -np.inf, 0.0
    for action in range(rules.actions):
        if edges[VISITS, action] == 0 and edges[LOGIT, action] > top:
            top, untried[_LIKELIEST] = edges[LOGIT, action], action
    for action in range(rules.actions):
        if edges[VISITS, action] == 0 and edges[LOGIT, action] > -np.inf:
            odds += math.exp(edges[LOGIT, action] - top)
    untried[_ODDS] = odds


@inlined
def _best_within(rules: Rules, forest: Forest, game: int, node: int) -> int:
    """The action whose visits fall furthest short of the improved policy.

    Untried actions share one value, so only the likeliest can be that, and the rest are summed.
    """
    edges, untried = forest.edges[game, node], forest.untried[game, node]
    tried, tally = forest.tried[game, node, : forest.tries[game, node]], _tally(forest, game, node)
    shares = scratch(np.float64, MAX_ACTIONS)
    if not untried[_ODDS]:
        _note_untried(rules, edges, untried)
    for index in range(len(tried)):
        shares[index] = _improved(edges, tally, tried[index])
    best, choice = -np.inf, int(untried[_LIKELIEST])
    if untried[_ODDS]:
        shares[len(tried)] = _improved(edges, tally, choice) + math.log(untried[_ODDS])
        _softmax(shares[: len(tried) + 1])
        best = shares[len(tried)] / untried[_ODDS]
    else:
        _softmax(shares[: len(tried)])
    for index in range(len(tried)):
        shortfall = shares[index] - edges[VISITS, tried[index]] / (1 + tally.visits)
        if shortfall > best or (shortfall == best and tried[index] < choice):
            best, choice = shortfall, int(tried[index])
    return choice


@inlined
def _child(forest: Forest, game: int, node: int, choice: int) -> int:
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
    edges[VISITS, 0] += 1
    return int((start + np.int64(edges[VISITS, 0])) % rules.faces)


@helper
def walk(rules: Rules, forest: Forest, game: int, row: Row, stream: Stream, path: Array) -> Walk:
    """Play `row` down a tree to a position that it has not valued, and count the visits.

    `path` gets the node, action and mover of each step.
    """
    logits = scratch(np.float64, MAX_ACTIONS)
    known, visits = forest.used[game], visits_due(forest, game)
    forest.done[game] += 1
    if visits == AT_ROOT:
        return Walk(NO_CHILD, 0)
    node = depth = rolls = 0
    while True:
        edges = forest.edges[game, node]
        if row[STATUS] == TO_ROLL:
            choice = _next_face(rules, edges, stream, rolls)
            rolls += 1
            interface.apply_roll(rules, row, choice + 1)
        else:
            if depth == 0:
                total = _improve_root(rules, forest, game, logits)
                choice = _best_at_root(rules, edges, logits, forest.noise[game], visits)
                # Once the policy's own choice has had its turn:
                if visits == 0 and total > 0 and choice < rules.cells:
                    choice = _extra_or(rules, edges, choice)
            else:
                choice = _best_within(rules, forest, game, node)
            _visit(forest, game, node, choice)
            path[depth, 0], path[depth, 1], path[depth, 2] = node, choice, row[PLAYER]
            depth += 1
            interface.play(rules, row, choice)
        if row[STATUS] >= FINISHED:
            return Walk(NO_CHILD, depth)
        # Widened, since newer Pythons compile each arm of the last return's `if` apart.
        node = int(np.int64(_child(forest, game, node, choice)))
        if node == NO_CHILD:
            while row[STATUS] == TO_ROLL:
                interface.apply_roll(rules, row, 1 + below(stream, rules.faces))
            return Walk(NO_CHILD, depth)
        if row[STATUS] != TO_ROLL and (node >= known or depth == len(path)):
            return Walk(node if node >= known else NO_CHILD, depth)


@helper
def back_up(
    rules: Rules,
    forest: Forest,
    game: int,
    leaf: Row,
    end: Walk,
    path: Array,
    logits: Floats,
    win_probabilities: Floats,
) -> None:
    """Take in what the network said of a walk's `leaf`, which is not read if the game is over."""
    if leaf[STATUS] >= FINISHED:
        final_probabilities(rules, leaf, win_probabilities)
    elif end.node != NO_CHILD or end.depth == 0:
        forest.values[game, end.node] = win_probabilities[leaf[PLAYER]]
        top, legal = -np.inf, 0
        for action in range(rules.actions):
            top = max(top, logits[action])
            legal += logits[action] > -np.inf
        for action in range(rules.actions):
            forest.edges[game, end.node, LOGIT, action] = logits[action] - top
        if end.depth == 0:
            forest.candidates[game] = min(legal, len(forest.schedule) - 1)
    for step in range(end.depth):
        forest.edges[game, path[step, 0], WINS, path[step, 1]] += win_probabilities[path[step, 2]]
    for player in range(rules.players):
        forest.summed[game, player] += win_probabilities[player]


@kernel
def conclude(rules: Rules, forest: Forest, actions: Ints, policy: Floats, values: Floats) -> None:
    for game in range(len(actions)):
        edges, logits = forest.edges[game, 0], policy[game]
        _improve_root(rules, forest, game, logits)
        most = 0.0
        for action in range(rules.actions):
            most = max(most, edges[VISITS, action])
            values[game, action] = edges[WINS, action] / edges[VISITS, action]
        actions[game] = _best_at_root(rules, edges, logits, forest.noise[game], most)
        _softmax(logits)


_LEAST_SIMULATIONS = 200  # with fewer, waking the threads takes what they save


def can_branch(game: Game, forest: Forest) -> bool:
    """Whether it is one large tree, which has room for the one node that each simulation adds."""
    (trees, nodes), simulations = forest.values.shape, forest.schedule.shape[1] - 2
    return trees == 1 and not game.faces and _LEAST_SIMULATIONS <= simulations < nodes


def stages(forest: Forest, most: int) -> Iterator[tuple[list[Forest], int]]:
    """Forests that may grow at once, and how many simulations to run in each, up to `most`."""
    yield [forest], 1  # the root's own valuing, which settles the number of candidates
    schedule = forest.schedule[forest.candidates[0]]
    widths = np.bincount(schedule[1:-1].astype(np.int64))  # of each round
    while (visits := int(schedule[forest.done[0]])) != GROWN:
        actions = np.flatnonzero(forest.edges[0, 0, VISITS] == visits).tolist()
        rounds = int(np.count_nonzero(widths[visits : visits + most] == len(actions)))
        if visits == 0 or widths[visits] < len(actions):  # a round that picks among them
            yield [forest], int(widths[visits])
            continue
        branches = [_branch(forest, action, visits, rounds) for action in actions]
        yield branches, rounds
        forest.summed[:] += sum(branch.summed for branch in branches)


def _branch(forest: Forest, action: int, visits: int, rounds: int) -> Forest:
    """The same tree, in which the root may only try `action`, with nodes set aside for that."""
    noise = np.full_like(forest.noise, -np.inf)
    noise[0, action] = 0
    branch = forest._replace(
        used=forest.used.copy(),
        noise=noise,
        summed=np.zeros_like(forest.summed),
        done=np.zeros_like(forest.done),
        candidates=np.zeros_like(forest.candidates),
        schedule=np.arange(visits, visits + rounds, dtype=np.float32)[None],
    )
    forest.used[0] += rounds
    forest.done[0] += rounds
    return branch
