"""Gumbel AlphaZero's search (Danihelka et al., 2022), over many games at once.

Values are per player, and rolls are drawn from the search's own streams. Sequential halving
tries the root's considered actions in rounds, and a whole round's leaves go to the network as one
batch, with the same result as if they had gone one by one.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Rows, Streams
from omega_env.core.game import Game
from omega_env.core.rng import uniform
from omega_env.core.row import FINISHED, STATUS, copy_row
from omega_env.jit import inlined, kernel
from omega_env.jit.dispatch import Rules
from omega_env.search import gumbel_trees
from omega_env.search.gumbel_trees import AT_ROOT, GROWN, VISITS, Forest, considered_visit
from omega_env.search.trees import MAX_DEPTH

#: From positions to their logits, with -inf for illegal actions, and win probabilities by player.
Evaluate = Callable[[Rows], tuple[Floats, Floats]]
#: Runs every simulation of a forest, given its roots and their streams.
Grow = Callable[[Forest, Rows, Streams], None]

_MAX_FOREST_BYTES = 512 * 2**20
_LEAST_SIMULATIONS = 200  # with fewer, waking threads for one tree takes what they save


class Settings(NamedTuple):
    simulations: int
    considered: int = 16  # actions that the root tries at all
    value_scale: float = 0.5  # the paper's c_scale: how far values may overrule the policy
    noise: float = 1.0  # scale of the Gumbel noise; 0 plays the best that it finds


class SearchResult(NamedTuple):
    actions: Ints
    policy: Floats  # (games, actions): the improved policy, which is the training target
    win_probabilities: Floats  # (games, players)
    #: (games, actions): the mover's win probability after each action; NaN where it was not tried.
    action_values: Floats | None = None


class _Round(NamedTuple):
    """The simulations that are waiting for the network."""

    games: Ints
    leaves: Rows
    ends: Ints  # (simulations, 2): a `Reached`
    paths: Array


@functools.cache
def _halving_schedule(simulations: int, most_considered: int) -> Array:
    """By the number of considered actions and the simulation, the visits of its root action."""
    table = np.zeros((most_considered + 1, 1 + simulations + 1), np.float32)
    table[:, 0], table[:, -1] = AT_ROOT, GROWN
    table[1, 1:-1] = np.arange(simulations)
    for considered in range(2, most_considered + 1):
        phases = math.ceil(math.log2(considered))
        visits: list[int] = []
        left, done = considered, 0
        while len(visits) < simulations:
            for _ in range(max(1, simulations // (phases * left))):
                visits += [done] * left
                done += 1
            left = max(2, left // 2)
        table[considered, 1:-1] = visits[:simulations]
    return table


@inlined
def _gumbel(chance: float) -> np.float32:
    """Gumbel noise: the largest of logits plus this is a sample from their softmax."""
    return np.float32(-math.log(-math.log(chance)))


@kernel
def _draw_noise(streams: Streams, drawn: Floats) -> None:
    for game in range(len(drawn)):
        for action in range(drawn.shape[1]):
            drawn[game, action] = _gumbel(uniform(streams[game]))


def noise(streams: Streams, actions: int) -> Floats:
    drawn = np.empty((len(streams), actions), np.float32)
    _draw_noise(streams, drawn)
    return drawn


@kernel
def _sample(logits: Floats, streams: Streams, actions: Ints) -> None:
    for game in range(len(logits)):
        best, actions[game] = -np.inf, 0
        for action in range(logits.shape[1]):
            logit, chance = logits[game, action], uniform(streams[game])
            # The noise is less than 1 / (1 - chance), so most actions need no logarithms.
            if (best - logit) * (1 - chance) < 1:
                noisy = logit + _gumbel(chance)
                if noisy > best:
                    best, actions[game] = noisy, action


def sample(logits: Array, streams: Streams) -> Ints:
    """A draw from the softmax of each row."""
    if logits.dtype != np.float32:  # a user's, for which nothing more is compiled
        return np.asarray((logits + noise(streams, logits.shape[1])).argmax(axis=1))
    actions = np.empty(len(logits), np.int64)
    _sample(np.require(logits, requirements=["C", "W"]), streams, actions)
    return actions


@kernel
def _descend(rules: Rules, forest: Forest, roots: Rows, streams: Streams, pending: _Round) -> int:
    """Start each game's next round, and return how many simulations that makes."""
    count = 0
    for game in range(len(roots)):
        visits = considered_visit(forest, game)
        while visits != GROWN and considered_visit(forest, game) == visits:
            leaf, path = pending.leaves[count], pending.paths[count]
            copy_row(roots[game], leaf)
            end = gumbel_trees.simulate(rules, forest, game, leaf, streams[game], path)
            pending.games[count] = game
            pending.ends[count, 0], pending.ends[count, 1] = end.node, end.depth
            count += 1
            if visits == AT_ROOT:  # its actions are not known until it is valued
                break
    return count


@kernel
def _backward_round(
    rules: Rules, forest: Forest, pending: _Round, logits: Floats, wins: Floats
) -> None:
    for index in range(len(logits)):
        node, depth = pending.ends[index, 0], pending.ends[index, 1]
        end = gumbel_trees.Reached(node, depth, pending.paths[index])
        game, leaf = pending.games[index], pending.leaves[index]
        gumbel_trees.backward(rules, forest, game, leaf, end, logits[index], wins[index])


def _grow_in_rounds(
    game: Game, evaluate: Evaluate, forest: Forest, roots: Rows, streams: Streams
) -> None:
    most = len(roots) * (len(forest.schedule) - 1)
    leaves = np.empty((most, roots.shape[1]), np.int16)
    ends = np.empty((most, 2), np.int64)
    paths = np.empty((most, min(forest.values.shape[1], MAX_DEPTH), 3), np.int32)
    pending = _Round(np.empty(most, np.int64), leaves, ends, paths)
    while count := _descend(game.rules, forest, roots, streams, pending):
        logits = np.empty((count, game.actions), np.float32)
        win_probabilities = np.empty((count, game.players), np.float32)
        if (live := leaves[:count, STATUS] < FINISHED).any():
            logits[live], win_probabilities[live] = evaluate(leaves[:count][live])
        _backward_round(game.rules, forest, pending, logits, win_probabilities)


def search(
    game: Game, rows: Rows, streams: Streams, evaluate: Evaluate, settings: Settings
) -> SearchResult:
    """Search each position, in all of which someone must be to move."""
    grow = functools.partial(_grow_in_rounds, game, evaluate)
    return search_by(game, rows, streams, grow, settings)


def search_by(
    game: Game, rows: Rows, streams: Streams, grow: Grow, settings: Settings
) -> SearchResult:
    """`search`, for a network that runs the simulations itself."""
    most = _MAX_FOREST_BYTES // sum(one.nbytes for one in _node_arrays(game, 1, 1).values())
    nodes = min(1 + settings.simulations * (2 if game.faces else 1), most)
    at_once = most // nodes
    parts = [slice(first, first + at_once) for first in range(0, len(rows), at_once)]
    results = [_search(game, rows[p], streams[p], grow, settings, nodes) for p in parts]
    return SearchResult(*map(np.concatenate, zip(*results, strict=True)))


def _node_arrays(game: Game, trees: int, nodes: int) -> dict[str, Array]:
    width = max(game.actions, game.faces)
    return {
        "children": np.zeros((trees, nodes, width), np.int32),
        "edges": np.zeros((trees, nodes, 3, width), np.float32),
        "values": np.zeros((trees, nodes), np.float32),
        "visited_count": np.zeros((trees, nodes), np.uint16),
        "visited": np.zeros((trees, nodes, width), np.uint16),
        "unvisited": np.zeros((trees, nodes, 2)),
    }


def _search(
    game: Game, rows: Rows, streams: Streams, grow: Grow, settings: Settings, nodes: int
) -> SearchResult:
    count = len(rows)
    forest = Forest(
        **_node_arrays(game, count, nodes),
        tree_of=np.arange(count),
        used=np.ones(count, np.int64),
        noise=noise(streams, game.actions) * np.float32(settings.noise),
        value_sums=np.zeros((count, game.players)),  # so wide that their order is no matter
        simulations=np.zeros(count, np.int64),
        considered=np.zeros(count, np.int64),
        schedule=_halving_schedule(settings.simulations, settings.considered),
        scale=float(settings.value_scale),
    )
    grow(forest, rows, streams)
    actions = np.empty(count, np.int64)
    policy, values = np.empty((2, count, game.actions), np.float32)
    gumbel_trees.policy_output(game.rules, forest, actions, policy, values)
    win_probabilities = (forest.value_sums / (settings.simulations + 1)).astype(np.float32)
    return SearchResult(actions, policy, win_probabilities, values)


def can_branch(game: Game, forest: Forest) -> bool:
    """Whether it is one large tree, which has room for the one node that each simulation adds."""
    (trees, nodes), simulations = forest.values.shape, forest.schedule.shape[1] - 2
    return trees == 1 and not game.faces and _LEAST_SIMULATIONS <= simulations < nodes


def stages(forest: Forest, most: int) -> Iterator[tuple[Forest, int]]:
    """Forests whose games may grow at once, and the simulations to run in each, up to `most`.

    Between two halvings, each considered action gets as many simulations, and none reads what
    another's have found. So threads can grow their branches apart, with one thread's very result.
    """
    yield forest, 1  # the root's own valuing, which settles how many actions it considers
    schedule = forest.schedule[forest.considered[0]]
    widths = np.bincount(schedule[1:-1].astype(np.int64))  # of each round
    while (visits := int(schedule[forest.simulations[0]])) != GROWN:
        actions = np.flatnonzero(forest.edges[0, 0, VISITS] == visits)
        rounds = int(np.count_nonzero(widths[visits : visits + most] == len(actions)))
        if visits == 0 or widths[visits] < len(actions):  # a round that picks among them
            yield forest, int(widths[visits])
            continue
        branches = _branches(forest, actions, visits, rounds)
        yield branches, rounds
        forest.value_sums[:] += branches.value_sums.sum(axis=0)
        forest.used[0] += len(actions) * rounds
        forest.simulations[0] += len(actions) * rounds


def _branches(forest: Forest, actions: Ints, visits: int, rounds: int) -> Forest:
    """The same tree, with a game for each action, which may only try that and has its own nodes."""
    is_own = np.arange(forest.noise.shape[1]) == actions[:, None]
    tree_of, simulations, considered = np.zeros((3, len(actions)), np.int64)
    return forest._replace(
        tree_of=tree_of,
        used=forest.used + rounds * np.arange(len(actions)),
        noise=np.where(is_own, np.float32(0), np.float32(-np.inf)),
        value_sums=np.zeros((len(actions), forest.value_sums.shape[1])),
        simulations=simulations,
        considered=considered,
        schedule=np.arange(visits, visits + rounds, dtype=np.float32)[None],
    )
