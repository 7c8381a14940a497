"""Gumbel AlphaZero's search (Danihelka et al., 2022), over many games at once.

Values are per player, and rolls are drawn from the search's own streams. Sequential halving
tries the root's candidates in rounds, and a whole round's leaves go to the network as one
batch, with the same result as if they had gone one by one.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from omega_env._utils.arrays import Array, Floats, Ints, Rows, Streams
from omega_env.core.game import Game
from omega_env.core.rng import uniform
from omega_env.core.row import FINISHED, STATUS, copy_row
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules
from omega_env.search.gumbel_trees import (
    AT_ROOT,
    GROWN,
    Forest,
    Walk,
    back_up,
    conclude,
    visits_due,
    walk,
)
from omega_env.search.trees import MAX_DEPTH

#: From positions to their logits, with -inf for illegal actions, and win probabilities by player.
Evaluate = Callable[[Rows], tuple[Floats, Floats]]
#: Runs every simulation of a forest, given its roots and their streams.
Grow = Callable[[Forest, Rows, Streams], None]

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
    #: (games, actions): the mover's win probability after each action; NaN where it was not tried.
    action_values: Floats | None = None


class _Round(NamedTuple):
    """The walks that are waiting for the network."""

    games: Ints
    leaves: Rows
    ends: Ints  # (walks, 2): a `Walk`
    paths: Array


@functools.cache
def _halving_schedule(simulations: int, most_considered: int) -> Array:
    """For each number of candidates, how often the action tried at each simulation has been."""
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


def make_paths(forest: Forest, count: int) -> Array:
    return np.empty((count, min(forest.values.shape[1], MAX_DEPTH), 3), np.int32)


@kernel
def _descend(rules: Rules, forest: Forest, roots: Rows, streams: Streams, walks: _Round) -> int:
    """Start each game's next round, and return how many walks that makes."""
    count = 0
    for game in range(len(roots)):
        visits = visits_due(forest, game)
        while visits != GROWN and visits_due(forest, game) == visits:
            copy_row(roots[game], walks.leaves[count])
            end = walk(rules, forest, game, walks.leaves[count], streams[game], walks.paths[count])
            walks.games[count], walks.ends[count, 0], walks.ends[count, 1] = (
                game,
                end.node,
                end.depth,
            )
            count += 1
            if visits == AT_ROOT:  # its candidates are not known until it is valued
                break
    return count


@kernel
def _back_up_round(
    rules: Rules, forest: Forest, walks: _Round, logits: Floats, win_probabilities: Floats
) -> None:
    for index in range(len(logits)):
        end = Walk(walks.ends[index, 0], walks.ends[index, 1])
        game, leaf, path = walks.games[index], walks.leaves[index], walks.paths[index]
        back_up(rules, forest, game, leaf, end, path, logits[index], win_probabilities[index])


def _grow_in_rounds(
    game: Game, evaluate: Evaluate, forest: Forest, roots: Rows, streams: Streams
) -> None:
    most = len(roots) * (len(forest.schedule) - 1)
    leaves = np.empty((most, roots.shape[1]), np.int16)
    ends = np.empty((most, 2), np.int64)
    walks = _Round(np.empty(most, np.int64), leaves, ends, make_paths(forest, most))
    while count := _descend(game.rules, forest, roots, streams, walks):
        logits = np.empty((count, game.actions), np.float32)
        win_probabilities = np.empty((count, game.players), np.float32)
        if (live := leaves[:count, STATUS] < FINISHED).any():
            logits[live], win_probabilities[live] = evaluate(leaves[:count][live])
        _back_up_round(game.rules, forest, walks, logits, win_probabilities)


def search(
    game: Game, rows: Rows, streams: Streams, evaluate: Evaluate, settings: Settings
) -> SearchResult:
    """Search each position, in all of which someone must be to move."""
    return search_by(
        game, rows, streams, functools.partial(_grow_in_rounds, game, evaluate), settings
    )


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
    """The part of a `Forest` that takes up room for each node."""
    width = max(game.actions, game.faces)
    return {
        "children": np.zeros((trees, nodes, width), np.int32),
        "edges": np.zeros((trees, nodes, 3, width), np.float32),
        "values": np.zeros((trees, nodes), np.float32),
        "tries": np.zeros((trees, nodes), np.uint16),
        "tried": np.zeros((trees, nodes, width), np.uint16),
        "untried": np.zeros((trees, nodes, 2)),
    }


def _search(
    game: Game, rows: Rows, streams: Streams, grow: Grow, settings: Settings, nodes: int
) -> SearchResult:
    count = len(rows)
    forest = Forest(
        **_node_arrays(game, count, nodes),
        used=np.ones(count, np.int64),
        noise=noise(streams, game.actions) * np.float32(settings.noise),
        summed=np.zeros((count, game.players)),  # so wide that the order of the sum is no matter
        done=np.zeros(count, np.int64),
        candidates=np.zeros(count, np.int64),
        schedule=_halving_schedule(settings.simulations, settings.considered),
        scale=float(settings.value_scale),
    )
    grow(forest, rows, streams)
    actions = np.empty(count, np.int64)
    policy, values = np.empty((2, count, game.actions), np.float32)
    conclude(game.rules, forest, actions, policy, values)
    win_probabilities = (forest.summed / (settings.simulations + 1)).astype(np.float32)
    return SearchResult(actions, policy, win_probabilities, values)
