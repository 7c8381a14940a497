"""The examples that need no library beyond torch and SB3 learn."""

import subprocess
import sys

import pytest

from tests.pipelines.results import EXAMPLES, read_results


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "least"),
    [
        ("alphazero.py", 0.8),  # it wins about 90%, but each processor rounds its own way
        ("sb3_without_masks.py ppo --size 4 --steps 20000", 0.9),
        ("sb3_without_masks.py dqn --size 4 --steps 20000", 0.9),
    ],
)
def test_the_example_learns_to_beat_random(command, least):
    output = subprocess.check_output([sys.executable, *command.split()], cwd=EXAMPLES, text=True)
    untrained, trained = read_results(output)
    assert untrained.wins < least * sum(trained) <= trained.wins
