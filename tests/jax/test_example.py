import json
import re
import subprocess
import sys

import pytest

from tests.pipelines.results import EXAMPLES

pytest.importorskip("optax")
pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path):
    def run(*arguments):
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def wins_in(printed):
    return int(re.search(r": (\d+) wins", printed)[1])


def test_ppo_learns_and_the_command_rates_its_file_alike(run):
    printed = run(EXAMPLES / "jax_ppo.py", "--steps", 40_000)
    rated = run("-m", "omega_env", "rate", "jax_ppo.safetensors", "--seed", 1000, "--json")
    assert json.loads(rated)["rating"] == int(re.search(r": (\d+) on omega-5", printed)[1]) > 600


def test_gumbel_self_play_learns_to_beat_random(run):
    pytest.importorskip("mctx")
    short = "--size", 4, "--iterations", 8, "--games", 100, "--opponent", "random"
    assert wins_in(run(EXAMPLES / "jax_gumbel.py", *short)) >= 85


def test_expert_searches_under_mctx(run):
    pytest.importorskip("mctx")
    short = "--size", 4, "--games", 20, "--simulations", 4, "--opponent", "greedy"
    assert wins_in(run(EXAMPLES / "jax_gumbel.py", "--expert", *short)) >= 18
