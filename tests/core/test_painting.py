"""Masks and planes are written in whole vectors, and none may reach past its array."""

import numpy as np
import pytest

from omega_env import Dice, InputError, Position, make_game
from omega_env.batching.planes import Observer
from omega_env.core.game import Plane
from omega_env.core.painting import paint_game
from omega_env.jit import kernel
from omega_env.jit.vectors import mark_either, spread
from tests.envs.tables import VARIANTS

UNTOUCHED = 99
MARGIN = 128


@kernel
def run_mark_either(colours, one, other, mask):
    mark_either(colours, one, other, mask)


@kernel
def run_spread(colours, bits, wanted, shown, out):
    spread(colours, bits, wanted, shown, out)


def written_by(write, length, offset=0):
    memory = np.full(length + 2 * MARGIN, UNTOUCHED, np.int8)
    start = MARGIN - offset
    write(memory[start : start + length])
    assert np.all(np.delete(memory, np.s_[start : start + length]) == UNTOUCHED)
    return memory[start : start + length]


def test_a_mask_of_any_length():
    rng = np.random.default_rng(0)
    for length in range(100):
        colours = rng.integers(-1, 5, length, np.int16)
        mask = written_by(lambda out, row=colours: run_mark_either(row, 0, 2, out), length)
        assert mask.tolist() == [colour in (0, 2) for colour in colours]


@pytest.mark.parametrize("offset", [*range(0, 64, 8), 3])
def test_words_of_any_number_and_alignment(offset):
    rng = np.random.default_rng(offset)
    bits = np.array([-1, -1, -1, -128, -128, 1, 0, 2], np.int8)
    wanted = np.array([2, 1, 0, 0, -128, 1, 0, 0], np.int8)
    shown = rng.integers(-128, 128, 8, np.int8)
    words = [each.view(np.int64)[0] for each in (bits, wanted, shown)]
    for length in range(40):
        colours = rng.integers(-1, 3, length, np.int16)
        found = written_by(
            lambda out, row=colours: run_spread(row, *words, out), 8 * length, offset
        )
        expected = np.where(colours[:, None] & bits == wanted, shown, 0)
        np.testing.assert_array_equal(found.reshape(-1, 8), expected)


@pytest.mark.parametrize("game", VARIANTS, ids=repr)
@pytest.mark.parametrize("spare", [0, 1, 21, 70])
def test_planes_of_any_depth_are_the_plain_ones_and_then_zeros(game, spare):
    position, dice = Position(game), Dice(0)
    while position.needs_roll:
        position.roll(dice=dice)
    observer, rows = Observer(game), position.play(position.legal_actions()[-1]).row[None]
    plain = observer.observations(rows)
    expected = np.pad(plain, [(0, 0)] * 3 + [(0, spare)]).ravel()
    found = written_by(
        lambda out: paint_game(game.rules, rows[0], position.player, out), len(expected)
    )
    np.testing.assert_array_equal(found, expected)


def test_a_game_with_more_facts_than_there_is_room_for_is_refused():
    class Wordy(type(make_game("oomw"))):
        fact_planes = (Plane("fact"),) * 33

    with pytest.raises(InputError, match=r"number of fact planes .* 32"):
        Wordy()
