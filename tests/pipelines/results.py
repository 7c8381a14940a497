"""What the examples print, and what a finished game should have paid."""

import re
from pathlib import Path
from typing import NamedTuple

EXAMPLES = Path(__file__).parents[2] / "examples"


class Result(NamedTuple):
    wins: int
    draws: int
    losses: int


def read_results(output):
    lines = re.findall(r"against \w+: (\d+) wins, (\d+) draws, (\d+) losses", output)
    return [Result(*map(int, counts)) for counts in lines]


def flags_for(game):
    return f"--game {game.name} --players {game.players} --size {game.options['size']}"


def read_rating(output):
    return int(re.search(r"^Rating: (-?\d+)\n\Z", output, re.MULTILINE)[1])


def assert_learnt(results):
    """By 15 points, which is four standard errors of the difference over 400 games."""
    untrained, trained = results
    assert sum(untrained) == sum(trained) == 400
    assert trained.wins >= untrained.wins + 60, results


def final_reward(position, player):
    assert position.is_over
    if position.winner is None:
        return 0
    return 1 if player == position.winner else -1 / (position.game.players - 1)
