import json
import os
import re
import subprocess
import sys

import pytest

from tests.pipelines.results import EXAMPLES, read_results


@pytest.mark.slow
def test_gumbel_self_play_learns_to_beat_random_and_the_command_rates_it_alike(tmp_path):
    pytest.importorskip("mctx")

    def run(*arguments):
        command, path = [sys.executable, *arguments], os.environ.get("PYTHONPATH", "")
        variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(EXAMPLES), path])}
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=variables)
        assert done.returncode == 0, done.stderr
        return done.stdout

    printed = run(EXAMPLES / "jax_gumbel.py", "--save")
    [result] = read_results(printed)
    assert sum(result) == 400
    assert result.wins >= 320
    rated = run("-m", "omega_env", "rate", "python:jax_gumbel:Saved", "--seed", "1000", "--json")
    assert json.loads(rated)["rating"] == int(re.search(r"rating: (\d+)", printed)[1]) > 0
