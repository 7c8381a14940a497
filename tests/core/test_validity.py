"""The check that a row is a position accepts what play can reach, and nothing unsafe."""

import numpy as np
import pytest

from omega_env import InputError, Position, make_game
from omega_env.core import flow
from omega_env.core.row import BOARD, NOBODY, OWN_SLOTS, PLAYER, STATUS, TO_MOVE, WINNER
from tests.envs.tables import VARIANTS, random_game

ODD_BOARDS = [
    make_game("omega", size=2, pie_rule=True),
    make_game("omega", board_map="....", players=2),
    make_game("omega", shape="triangle", size=22, players=3),
    make_game("omega", board_map=".#" * 12 + ".\n" + "#.." * 8 + "#\n"),
    make_game("oomw", size=3),
    make_game("oomw", shape="grid", size=6, columns=8),
    make_game("oomw", max_turns=3),
]
every_game = pytest.mark.parametrize("game", [*VARIANTS, *ODD_BOARDS], ids=repr)


def rows_of_a_game(game, seed):
    moves, rolls = (list(reversed(steps)) for steps in random_game(game, seed))
    position = Position(game)
    rows = [position.row.copy()]
    while not position.is_over:
        if position.needs_roll:
            position.roll(rolls.pop())
        else:
            position.play(moves.pop(), roll=False)
        rows.append(position.row.copy())
    return np.array(rows)


def passes(game, row):
    return flow.first_invalid(game.rules, row[None]) == NOBODY


@every_game
def test_every_position_of_a_game_passes_and_so_does_its_forfeit(game):
    for seed in range(5):
        rows = rows_of_a_game(game, seed)
        assert flow.first_invalid(game.rules, rows) == NOBODY
        for row in rows[rows[:, STATUS] == TO_MOVE]:
            flow.forfeit(game, row)
            assert passes(game, row)


@every_game
def test_a_change_to_any_one_cell_or_square_is_found(game):
    rows = rows_of_a_game(game, seed=0)
    row = rows[len(rows) // 2]
    for slot in range(BOARD, len(row)):
        for step in (-1, 1, 256):
            changed = row.copy()
            changed[slot] += step
            assert not passes(game, changed), (slot, step)


@every_game
def test_no_slot_of_the_header_takes_a_wild_value(game):
    for row in rows_of_a_game(game, seed=0)[::7]:
        for slot in range(BOARD):
            for value in (-32768, -2, 30_001, 32767):
                changed = row.copy()
                changed[slot] = value
                assert not passes(game, changed), (slot, value)


@pytest.mark.parametrize("game", [g for g in VARIANTS if g.name == "omega"], ids=repr)
def test_omegas_board_decides_its_whole_header(game):
    for row in rows_of_a_game(game, seed=0)[-12:]:
        for slot in (PLAYER, STATUS, WINNER, *range(OWN_SLOTS, BOARD)):
            for step in (-1, 1):
                changed = row.copy()
                changed[slot] += step
                assert not passes(game, changed), (slot, step)


def test_an_oomw_row_that_passes_can_be_played_to_its_end():
    """Small changes to the header give many legal positions, and many that would get stuck."""
    game, rng, passed = make_game("oomw", size=5, max_turns=40), np.random.default_rng(0), 0
    rows = rows_of_a_game(game, seed=0)
    for _ in range(5000):
        row = rows[rng.integers(len(rows))].copy()
        slots = rng.choice(np.arange(PLAYER, BOARD), 2, replace=False)
        row[slots] += rng.choice(np.array([-1, 1, 2], np.int16), 2)
        if passes(game, row):
            passed += 1
            position = Position(game, row)
            while not position.is_over:  # each of these checks the row again
                position.roll(3) if position.needs_roll else position.play(
                    position.legal_actions()[0], roll=False
                )
    assert 20 < passed < 1000


def test_the_first_bad_row_is_named_and_any_integer_array_is_taken():
    game = make_game("omega", size=3)
    rows = rows_of_a_game(game, seed=0)
    assert game.checked_rows(rows) is rows
    for other in (rows.tolist(), rows.astype(">i4"), np.asfortranarray(rows)):
        ready = game.checked_rows(other)
        assert np.array_equal(ready, rows) and ready.dtype == np.int16 and ready.flags.carray
    with pytest.raises(InputError, match="fit in int16"):
        game.checked_rows(rows.astype(int) + 2**16)
    rows[[4, 9], PLAYER] = 2
    with pytest.raises(InputError, match="row 4 is not a legal position of Omega"):
        game.checked_rows(rows)
