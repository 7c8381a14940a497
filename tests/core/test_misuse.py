import os
import subprocess
import sys
from pathlib import Path

import pytest

TRIALS = 3000


@pytest.mark.slow
def test_no_misuse_of_a_public_name_reaches_compiled_code(tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("misuse.py"), "0", str(TRIALS)],
        cwd=tmp_path,
        env=os.environ | checked,
        capture_output=True,
        text=True,
        timeout=1800,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout == f"0 faults in {TRIALS} trials of omega_env\n"
