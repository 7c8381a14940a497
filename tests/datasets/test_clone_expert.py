import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "clone_expert.py"


@pytest.mark.slow
def test_the_clone_of_expert_beats_greedy(tmp_path):
    environment = {**os.environ, "MINARI_DATASETS_PATH": str(tmp_path), "OMP_NUM_THREADS": "1"}
    finished = subprocess.run(
        [sys.executable, EXAMPLE], env=environment, capture_output=True, text=True
    )
    assert finished.returncode == 0, finished.stderr
    wins = re.search(r"against greedy: (\d+) wins, .* of 400 games", finished.stdout)
    assert int(wins[1]) > 300
