"""The whole `graph` network in compiled code: from a position to logits and win probabilities."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from omega_env.arrays import Array, Floats, Planes, Row, Rows, Streams
from omega_env.compiling.dispatch import Rules
from omega_env.compiling.jit import helper, inlined, kernel
from omega_env.compiling.vectors import LANES, aligned_zeros, multiply
from omega_env.core import interface
from omega_env.core.game import Game
from omega_env.core.graph import ONE
from omega_env.core.row import FINISHED, PLAYER, STATUS, copy_row, owner_of
from omega_env.errors import InputError, whole_number
from omega_env.networks.planes import board_of, describe, graph_of
from omega_env.networks.trunk import LEAK, Board, Trunk, Work, make_work, read_out, run_trunk
from omega_env.search.gumbel_trees import GROWN, Forest, back_up, visits_due, walk

MAX_WIDTH, MAX_HOPS = 1024, 32
PART_SCALE = 1 / 32  # of each node's part of a sum over the board, so that the sum starts small
_LARGEST_LOGIT = 1e9


def weight_shapes(game: Game, width: int, hops: int) -> dict[str, tuple[int, ...]]:
    """Every matrix maps its rows to its columns. The board makes no difference."""
    if whole_number("width", width, LANES, MAX_WIDTH) % LANES:
        raise InputError(
            f"the width of the graph network must be a multiple of {LANES}, not {width}"
        )
    hops = whole_number("hops", hops, 1, MAX_HOPS)
    graph, players = graph_of(game), game.players
    steps = len(graph.step_features)
    facts = players + steps + len(graph.position_features)
    return {
        "stem": (len(graph.cell_features), width),
        "hops": (hops, width, 2 * width),
        "pools": (hops, width, width),
        "biases": (1 + hops, width),
        "queries": (steps, width),
        "gains": (width, players),  # a node's part of what each colour's standing has yet to gain
        "hidden": (2 * width + facts + players, width),
        # By colour, the rest of its value and then its win logit; last, the logit of a swap.
        "out": (width, 2 * players + 1),
    }


def hop_scales(width: int) -> Floats:
    """Of a hop's stored columns. A node hears several links, so they must learn more slowly."""
    return np.repeat(np.array([0.7, 0.3], np.float32), width)


class Weights(NamedTuple):
    trunk: Trunk
    queries: Floats
    gains: Floats  # widened to a whole vector, as `out` is
    hidden: Floats
    out: Floats


def make_weights(arrays: Mapping[str, Array]) -> Weights:
    """Copies, laid out for compiled code, of arrays that have the `weight_shapes`."""

    def copy(name: str) -> Floats:
        *rows, columns = arrays[name].shape
        matrix = aligned_zeros(*rows, max(columns, LANES))
        matrix[..., :columns] = arrays[name]
        return matrix

    trunk = Trunk(*map(copy, Trunk._fields))
    trunk.hops[:] *= hop_scales(trunk.stem.shape[1])
    return Weights(trunk, *map(copy, Weights._fields[1:]))


class Desk(NamedTuple):
    """One thread's memory for one board."""

    board: Board
    work: Work
    planes: Planes  # (squares, features)
    query: Floats  # (1, width)
    pooled: Floats  # (2, width)
    summary: Floats  # (1, 2 * width + facts + players)
    hidden: Floats  # (1, width)
    out: Floats  # (1, LANES)


def make_desk(game: Game, weights: Weights) -> Desk:
    board, (features, width) = board_of(game), weights.trunk.stem.shape
    facts = len(weights.hidden) - 2 * width - game.players
    return Desk(
        board,
        make_work(weights.trunk, board),
        np.zeros((game.grid.squares, features + facts), np.int8),
        aligned_zeros(1, width),
        aligned_zeros(2, width),
        aligned_zeros(1, len(weights.hidden)),
        aligned_zeros(1, width),
        aligned_zeros(1, LANES),
    )


@inlined
def _run_head(players: int, weights: Weights, desk: Desk) -> None:
    """Fill `desk.out`. The summary already holds the facts."""
    summary, pooled, width = desk.summary[0], desk.pooled, desk.hidden.shape[1]
    for column in range(width):
        total, top = pooled[0, column] * np.float32(PART_SCALE), pooled[1, column]
        summary[column] = total / (np.float32(1) + abs(total))
        summary[width + column] = top / (np.float32(1) + top)
    multiply(pooled[:1], weights.gains, desk.out)
    finals, first_standing = desk.out[0], 2 * width + players + len(weights.queries)
    for colour in range(players):
        finals[colour] = summary[first_standing + colour] + finals[colour] * PART_SCALE
    for colour in range(players):
        best_other = -np.inf
        for other in range(players):
            if other != colour:
                best_other = max(best_other, finals[other])
        summary[len(summary) - players + colour] = 2 * math.asinh(finals[colour] - best_other)
    multiply(desk.summary, weights.hidden, desk.hidden)
    for column in range(width):
        desk.hidden[0, column] = max(
            desk.hidden[0, column], desk.hidden[0, column] * np.float32(LEAK)
        )
    multiply(desk.hidden, weights.out, desk.out)


@inlined
def _tamed(logit: float) -> float:
    """Weights that have diverged must still leave the search a legal action."""
    return logit if abs(logit) < _LARGEST_LOGIT else 0.0


@helper
def _evaluate(
    rules: Rules, weights: Weights, desk: Desk, row: Row, logits: Floats, win_probabilities: Floats
) -> None:
    players, mover, (features, width) = rules.players, row[PLAYER], weights.trunk.stem.shape
    describe(rules, row, mover, desk.planes, features)
    facts = desk.planes[rules.square_of[0], features:]
    for fact in range(len(facts)):
        desk.summary[0, 2 * width + fact] = facts[fact] * np.float32(1 / ONE)
    first_step = 2 * width + players
    step = desk.summary[:, first_step : first_step + len(weights.queries)]
    multiply(step, weights.queries, desk.query)
    nodes = run_trunk(weights.trunk, desk.board, desk.planes, desk.work)
    read_out(desk.query, desk.work, nodes, logits, desk.pooled)
    _run_head(players, weights, desk)

    out = desk.out[0]
    for action in range(rules.actions):
        logit = _tamed(logits[action] if action < rules.cells else out[2 * players])
        logits[action] = logit if interface.is_legal(rules, row, action) else -np.inf
    top, total = -np.inf, 0.0
    for colour in range(players):
        top = max(top, _tamed(out[players + colour]))
    for colour in range(players):
        odds = math.exp(_tamed(out[players + colour]) - top)
        win_probabilities[owner_of(rules, row, colour + 1)] = odds
        total += odds
    for player in range(players):
        win_probabilities[player] /= total


@kernel
def evaluate_games(
    rules: Rules, weights: Weights, desk: Desk, rows: Rows, logits: Floats, by_player: Floats
) -> None:
    """Write logits, with -inf for illegal actions, and win probabilities by player."""
    for game in range(len(rows)):
        _evaluate(rules, weights, desk, rows[game], logits[game], by_player[game])


class Leaf(NamedTuple):
    """One thread's memory for a simulation."""

    row: Row
    path: Array
    logits: Floats
    win_probabilities: Floats


@kernel
def simulate(
    rules: Rules,
    weights: Weights,
    desk: Desk,
    forest: Forest,
    roots: Rows,
    streams: Streams,
    leaf: Leaf,
    first: int,
    last: int,
    most: int,
) -> None:
    """Run up to `most` more simulations in each of the trees from `first` to `last`."""
    row, path, logits, win_probabilities = leaf
    for game in range(first, last):
        for _ in range(most):
            if visits_due(forest, game) == GROWN:
                break
            copy_row(roots[game], row)
            end = walk(rules, forest, game, row, streams[game], path)
            if row[STATUS] < FINISHED:
                _evaluate(rules, weights, desk, row, logits, win_probabilities)
            back_up(rules, forest, game, row, end, path, logits, win_probabilities)
