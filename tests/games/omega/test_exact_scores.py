"""Winners where floats or 64-bit integers would get them wrong, and scores from other software."""

import functools
import itertools
import json
import math
import random
from pathlib import Path

import pytest

from omega_env import Position, make_game

SHARED_GAMES = Path(__file__).resolve().parents[4] / "shared" / "omega-games.jsonl"
STONES = 134  # of each colour, on the largest board


def finished_with(white, black):
    """A finished game with these group sizes, laid in separate lines and padded with ones."""
    white, black = ([*sizes, *[1] * (STONES - sum(sizes))] for sizes in (white, black))
    lines = [""] * 13
    for sizes in itertools.zip_longest(white, black, fillvalue=0):
        for symbol, size in zip("WB", sizes, strict=True):
            longer = [line + "#" * line.endswith(symbol) + symbol * size for line in lines]
            index = next(index for index, line in enumerate(longer) if len(line) <= 26)
            lines[index] = longer[index] if size else lines[index]
    drawn = f"\n{'#' * 26}\n".join(line.ljust(26, "#") for line in lines)
    game = make_game("omega", board_map=drawn.replace("W", ".").replace("B", "."))
    marks = [mark for mark in drawn if mark in "WB"]
    whites, blacks = ([cell for cell, mark in enumerate(marks) if mark == one] for one in "WB")
    return Position.from_moves(game, itertools.chain(*zip(whites, blacks, strict=True)))


def check(white, black):
    position = finished_with(white, black)
    assert position.scores() == [math.prod(white), math.prod(black)]
    assert position.winner == (0 if math.prod(white) > math.prod(black) else 1)


@functools.cache
def large_scores():
    """Group sizes that use nearly all of a colour's stones, in order of their product."""
    found = []
    for counts in itertools.product(range(3), range(4), range(7), range(12), range(45)):
        sizes = [s for s, n in zip((13, 11, 7, 5, 3), counts, strict=True) for _ in range(n)]
        twos = (STONES - sum(sizes)) // 2
        found += [sizes + [2] * n for n in range(max(twos - 1, 0), twos + 1)]
    return sorted(found, key=math.prod)


@pytest.mark.parametrize("bits", [45, 53, 64])
def test_the_nearest_unequal_scores(bits):
    above = [sizes for sizes in large_scores() if math.prod(sizes) > 2**bits]
    pairs = sorted(itertools.pairwise(above), key=lambda p: math.prod(p[1]) - math.prod(p[0]))
    for lower, higher in pairs[:4]:
        assert math.prod(lower) / math.prod(higher) > 0.999
        check(lower, higher)
        check(higher, lower)


def test_huge_ties_go_to_black_however_floats_round_them():
    rng = random.Random(0)
    sizes = [3] * 31 + [5] * 4 + [7] * 3
    rounded_apart = 0
    for _ in range(12):
        white, black = rng.sample(sizes, len(sizes)), rng.sample(sizes, len(sizes))
        rounded_apart += math.prod(white, start=1.0) != math.prod(black, start=1.0)
        check(white, black)
    assert rounded_apart


@pytest.mark.parametrize(
    ("higher", "lower"),
    [
        ([2] * 67, [3] * 40 + [2] * 2),  # the higher is 0 in 64 bits
        ([2] * 67, [4] * 33),  # both are
        ([3] * 44 + [2], [3] * 43 + [5]),  # the highest score of all, and the next
    ],
)
def test_scores_beyond_64_bits(higher, lower):
    assert math.prod(higher) > math.prod(lower) > 2**64
    check(higher, lower)
    check(lower, higher)


@pytest.mark.skipif(not SHARED_GAMES.exists(), reason="../shared/omega-games.jsonl is absent")
def test_games_scored_by_other_software():
    records = [json.loads(line) for line in SHARED_GAMES.read_text().splitlines()]
    assert any(max(record["scores"]) > 2**64 for record in records)
    for record in records:
        game = make_game("omega", size=record["size"], players=record["players"])
        position = Position.from_moves(game, record["moves"])
        assert position.is_over
        assert (position.scores(), position.winner) == (record["scores"], record["winner"])
