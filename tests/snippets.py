"""Runs a page's Python blocks in order, as one script, as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
NEEDS_PIPELINES = ROOT / "docs" / "pipelines.md"
NEEDS_TRACKERS = ROOT / "docs" / "callbacks.md"
TUTORIAL = ROOT / "docs" / "tutorial.md"

_BLOCK = re.compile(r"^ *```(?:python|py)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def blocks_of(page):
    return _BLOCK.findall(page.read_text(encoding="utf-8"))


def run_page(page, folder):
    script = folder / "page.py"
    script.write_text("\n".join(blocks_of(page)), encoding="utf-8")
    environment = {**os.environ, "OMP_NUM_THREADS": "1"}
    return subprocess.run(
        [sys.executable, script], cwd=folder, env=environment, capture_output=True, text=True
    )
