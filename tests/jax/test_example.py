import subprocess
import sys

import pytest

from tests.pipelines.results import EXAMPLES, read_results


@pytest.mark.slow
def test_gumbel_self_play_learns_to_beat_random():
    pytest.importorskip("mctx")
    command = [sys.executable, EXAMPLES / "jax_gumbel.py"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [result] = read_results(done.stdout)
    assert sum(result) == 400
    assert result.wins >= 320
