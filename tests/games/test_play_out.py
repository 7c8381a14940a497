"""`interface.play_out` must be a short cut to the same games as random steps give."""

import numpy as np
import pytest

from omega_env import Position, make_game
from omega_env.core import flow, interface
from omega_env.core.position import trusted_position
from omega_env.core.rng import FOR_DICE, consecutive_streams
from omega_env.core.row import BOARD, FINISHED, STATUS, WINNER
from omega_env.jit import kernel
from tests.models.chance import assert_alike


@kernel
def play_out(rules, rows, streams):
    for game in range(len(rows)):
        interface.play_out(rules, rows[game], streams[game])


def played_out(start, count):
    rows = np.tile(start.row, (count, 1))
    play_out(start.game.rules, rows, consecutive_streams(0, count, FOR_DICE))
    return rows


def stepped(start, count):
    game, rng = start.game, np.random.default_rng(0)
    rows, dice = np.tile(start.row, (count, 1)), consecutive_streams(count, count, FOR_DICE)
    while len(live := np.flatnonzero(rows[:, STATUS] < FINISHED)):
        masks = flow.masks_of(game.rules, rows[live], game.actions)
        flow.step_games(game.rules, rows, dice, live, (rng.random(masks.shape) * masks).argmax(1))
    return rows


def endings(game, rows):
    return map(tuple, rows[:, [STATUS, WINNER, *range(BOARD, BOARD + game.cells)]].tolist())


@pytest.mark.parametrize(
    ("name", "options", "moves", "rolls"),
    [
        ("omega", {"size": 2}, [], []),
        ("omega", {"size": 2, "pie_rule": True}, [0, 3, "swap"], []),
        ("omega", {"size": 4, "shape": "triangle", "players": 3}, [4, 0, 9, 1], []),
        ("oomw", {"size": 3}, [], [2, 1, 3]),
        ("oomw", {"size": 3, "max_turns": 3}, [2], [1, 2, 6]),
    ],
)
def test_it_ends_games_as_random_steps_do(name, options, moves, rolls):
    game = make_game(name, **options)
    start = Position.from_moves(game, moves, rolls)
    assert_alike(endings(game, played_out(start, 20_000)), endings(game, stepped(start, 20_000)))


@pytest.mark.parametrize(
    ("name", "options"),
    [("omega", {"size": 10}), ("omega", {"players": 3}), ("omega", {"players": 4}), ("oomw", {})],
)
def test_it_reaches_legal_final_boards_and_names_their_winner(name, options):
    game = make_game(name, **options)
    for row in played_out(Position(game), 30):
        ended = trusted_position(game, row)  # a playout keeps only the cells and the result
        rebuilt = Position(game, game.arrange(ended.board))
        assert ended.is_over
        assert rebuilt.is_over
        assert ended.winner == rebuilt.winner
