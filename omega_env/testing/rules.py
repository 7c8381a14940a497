"""What must hold of the compiled rules in each position of a game, and between games."""

import numpy as np

from omega_env._utils.arrays import Array, Ints, Mask, Rows, Streams
from omega_env.core import flow, interface
from omega_env.core.game import Game
from omega_env.core.rng import FOR_AGENTS, consecutive_streams
from omega_env.core.row import (
    BOARD,
    FINISHED,
    MAX_PLAYERS,
    NOBODY,
    PLAYER,
    STATUS,
    TRUNCATED,
    WINNER,
)
from omega_env.jit import kernel
from omega_env.jit.dispatch import Rules
from omega_env.testing.traces import Trace, replay

_REORDERINGS = 20


@kernel
def _probe(
    rules: Rules, rows: Rows, legal: Mask, marked: Mask, colours: Ints, ratings: Array
) -> None:
    for game in range(len(rows)):
        for action in range(rules.actions):
            legal[game, action] = interface.is_legal(rules, rows[game], action)
        interface.mark_legal(rules, rows[game], marked[game])
        colours[game] = interface.placed_colour(rules, rows[game])
        interface.rate_greedily(rules, rows[game], ratings[game, 0])
        interface.rate_heuristically(rules, rows[game], ratings[game, 1])


@kernel
def _finish(rules: Rules, rows: Rows, streams: Streams, estimates: Array, estimated: Mask) -> None:
    """What `mcts` does at a leaf."""
    for game in range(len(rows)):
        estimated[game] = interface.estimate_wins(rules, rows[game], estimates[game])
        if not estimated[game] and rows[game, STATUS] < FINISHED:
            interface.play_out(rules, rows[game], streams[game])


def _probed(trace: Trace) -> tuple[Mask, Ints]:
    """The masks and the placed colours where someone is to move, checked on the way."""
    game, moving = trace.game, trace.moving()
    rows = trace.rows[moving]
    legal, marked = np.full((2, len(rows), game.actions), 7, np.int8)
    colours, ratings = np.empty(len(rows), np.int64), np.full((len(rows), 2, game.actions), np.nan)
    _probe(game.rules, rows, legal, marked, colours, ratings)
    for at, index in enumerate(moving):
        for holds, promise in [
            (np.array_equal(rows[at], trace.rows[index]), "only play and apply_roll change a row"),
            (np.array_equal(legal[at], marked[at]), "mark_legal must write is_legal's answers"),
            (1 <= colours[at] <= game.players, "placed_colour must be a colour, counted from 1"),
            (
                np.isfinite(ratings[at][:, legal[at] == 1]).all(),
                "rate_greedily and rate_heuristically must rate every legal action",
            ),
        ]:
            trace.require(holds, promise, index)
    return legal, colours


def check_rules(trace: Trace, rng: np.random.Generator) -> None:
    again = replay(trace.game, trace.steps)
    is_same = again is not None and np.array_equal(again.rows, trace.rows)
    trace.require(is_same, "the same steps must always lead to the same position")
    trace.require(trace.rows[-1, STATUS] in (FINISHED, TRUNCATED), "only a caller may forfeit")
    legal, colours = _probed(trace)
    _check_leaves(trace, rng)
    _check_scores(trace)
    if trace.game.fills_up:
        _check_filling(trace, legal, colours)
        _check_reordering(trace, colours, rng)


def _check_leaves(trace: Trace, rng: np.random.Generator) -> None:
    game, rows = trace.game, trace.rows[:-1].copy()
    estimates = np.full((len(rows), game.players), np.nan, np.float32)
    estimated = np.empty(len(rows), np.int8)
    streams = consecutive_streams(int(rng.integers(2**32)), len(rows), FOR_AGENTS)
    _finish(game.rules, rows, streams, estimates, estimated)
    for index, row in enumerate(rows):
        if estimated[index]:
            is_shared = estimates[index].min() >= 0 and abs(estimates[index].sum() - 1) < 1e-3
            trace.require(is_shared, "estimate_wins must give shares that add up to 1", index)
        else:
            has_ended = row[STATUS] >= FINISHED and NOBODY <= row[WINNER] < game.players
            trace.require(has_ended, "play_out must end the game, and name any winner", index)


def _check_scores(trace: Trace) -> None:
    game, by_colour = trace.game, np.empty(MAX_PLAYERS + 1)
    for index, row in enumerate(trace.rows):
        scores = game.colour_scores(row)
        trace.require(len(scores) == game.players, "colour_scores needs one for each colour", index)
        by_colour[:] = np.nan
        flow.standings_of(game.rules, row, by_colour)
        margins = [game.margin(score, scores[0]) for score in scores]
        trace.require(
            np.allclose(by_colour[1 : game.players + 1] - by_colour[1], margins, atol=1e-6),
            "differences of standings must be the margins between colour_scores",
            index,
        )


def _check_filling(trace: Trace, legal: Mask, colours: Ints) -> None:
    cells = trace.game.cells
    for at, index in enumerate(trace.moving()):
        action = trace.steps[index].number
        before, after = trace.rows[index : index + 2, BOARD : BOARD + cells]
        filled = np.where((np.arange(cells) == action) & (before == 0), colours[at], before)
        trace.require(
            np.array_equal(after, filled) and (action >= cells or before[action] == 0),
            "with fills_up, a step must put placed_colour on one empty cell, and do no more",
            index + 1,
        )
        trace.require(
            not at or (legal[at, :cells] <= legal[at - 1, :cells]).all(),
            "with fills_up, a cell that was illegal must stay so",
            index,
        )


def _check_reordering(trace: Trace, colours: Ints, rng: np.random.Generator) -> None:
    moving = trace.moving()
    for one, other in rng.integers(len(moving), size=(_REORDERINGS if moving else 0, 2)):
        first, last = sorted((moving[one], moving[other]))
        steps = trace.steps[: last + 1]
        steps[first], steps[last] = steps[last], steps[first]
        reordered = replay(trace.game, steps) if colours[one] == colours[other] else None
        if reordered and np.array_equal(reordered.rows[-1, BOARD:], trace.rows[last + 1, BOARD:]):
            reordered.require(
                np.array_equal(reordered.rows[-1, PLAYER:], trace.rows[last + 1, PLAYER:]),
                "with fills_up, the order in which cells were filled must make no difference",
            )


def check_fixed_order(game: Game, traces: list[Trace]) -> None:
    """The number of stones must say what comes next, alike in every game."""
    seen: dict[int, tuple[int, ...]] = {}
    for trace in traces:
        legal, colours = _probed(trace)
        for at, index in enumerate(trace.moving()):
            row, action = trace.rows[index], trace.steps[index].number
            board = row[BOARD : BOARD + game.cells]
            is_free = np.array_equal(legal[at, : game.cells], board == 0)
            trace.require(is_free, "with fixed_order, every empty cell must be legal", index)
            if action < game.cells:
                next_up = (
                    colours[at],
                    game.colour_of(row, row[PLAYER]),
                    trace.rows[index + 1, STATUS],
                )
                trace.require(
                    seen.setdefault(int(np.count_nonzero(board)), next_up) == next_up,
                    "with fixed_order, the number of stones must decide the turn and the end",
                    index,
                )
