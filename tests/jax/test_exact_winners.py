"""Winners that 32-bit numbers, floats or 64-bit integers would get wrong."""

import itertools
import json
import math

import jax
import numpy as np
import pytest

import omega_env.jax
from omega_env import Position
from omega_env.games.omega.jax_rules import _leading_colour, _logarithms
from tests.games.omega.test_exact_scores import SHARED_GAMES, finished_with, large_scores

# Each pair's products are consecutive numbers.
NEIGHBOURS = [
    ([7, 13, *[19] * 4], [2, 5, *[3] * 4, *[11] * 4]),
    ([13, 41, *[2] * 13, *[11] * 4], [23, *[3] * 3, *[5] * 3, *[7] * 7]),
]
HUGE_TIE = ([3] * 30 + [4] * 5 + [2] * 12, [2] * 22 + [9] + [3] * 28)
BEYOND_64_BITS = [([2] * 67, [4] * 33), ([3] * 44 + [2], [3] * 43 + [5])]


def test_scores_are_compared_exactly():
    assert all(math.prod(higher) - math.prod(lower) == 1 for higher, lower in NEIGHBOURS)
    assert math.prod(HUGE_TIE[0]) == math.prod(HUGE_TIE[1]) > 2**64
    pairs = [*NEIGHBOURS, HUGE_TIE, *BEYOND_64_BITS, *itertools.pairwise(large_scores()[::5])]
    pairs.append(([5, 27], [135]))
    pairs += [pair[::-1] for pair in pairs]
    scores = np.int32([[_logarithms()[sizes].sum(axis=0) for sizes in pair] for pair in pairs])
    winners = jax.jit(jax.vmap(_leading_colour))(scores)
    assert winners.tolist() == [math.prod(black) >= math.prod(white) for white, black in pairs]


def test_the_logarithms_are_as_precise_as_exactness_needs():
    """For every size, against a series summed in whole numbers: ln(n / (n - 1)) = Σ 1 / (k n^k)."""
    extra, truth = 30, 0
    for size, limbs in list(enumerate(_logarithms().tolist()))[2:]:
        truth += sum(2 ** (88 + extra) // (k * size**k) for k in range(1, 120))
        kept = sum(limb << 24 * place for place, limb in enumerate(limbs)) << extra
        assert abs(kept - truth) <= math.log2(size) * 2 ** (extra - 1), size


def final_states(env, games):
    def play(moves):
        start = env.init(jax.random.key(0))
        return jax.lax.scan(lambda state, move: (env.step(state, move), None), start, moves)[0]

    return jax.jit(jax.vmap(play))(np.array(games))


@pytest.mark.slow
@pytest.mark.parametrize("groups", [NEIGHBOURS[0], BEYOND_64_BITS[0]])
def test_a_whole_game_with_either_colour_just_ahead(groups):
    end = finished_with(*groups)
    whites, blacks = (np.flatnonzero(end.board == colour) for colour in (1, 2))
    games = [np.column_stack(order).ravel() for order in ((whites, blacks), (blacks, whites))]
    states = final_states(omega_env.jax.make(end.game), games)
    assert not jax.config.jax_enable_x64
    assert states.rewards.tolist() == [[1, -1], [-1, 1]]
    assert states.to_positions() == [Position.from_moves(end.game, moves) for moves in games]


@pytest.mark.skipif(not SHARED_GAMES.exists(), reason="../shared/omega-games.jsonl is absent")
@pytest.mark.parametrize(
    ("size", "players"),
    [
        pytest.param(*board, marks=() if board == (10, 2) else pytest.mark.slow)
        for board in itertools.product(range(5, 11), (2, 3, 4))
    ],
)
def test_games_scored_by_other_software(size, players):
    records = map(json.loads, SHARED_GAMES.read_text().splitlines())
    records = [one for one in records if (one["size"], one["players"]) == (size, players)]
    env = omega_env.jax.make("omega", size=size, players=players)
    states = jax.device_get(final_states(env, [record["moves"] for record in records]))
    assert states.terminated.all()
    assert states.rewards.argmax(axis=1).tolist() == [record["winner"] for record in records]
    for record, scores in zip(records, states._table.scores, strict=True):
        logarithms = scores @ 2.0 ** np.arange(-88, 0, 24)
        assert logarithms == pytest.approx(list(map(math.log, record["scores"])), rel=1e-14)
