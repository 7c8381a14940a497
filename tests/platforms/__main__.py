"""Installs the wheel on other platforms, and checks that it plays and trains there as it does here.

It runs on x86-64 Linux, and keeps what it fetches and compiles for the next time.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from tests.platforms.environments import PLATFORMS, PlatformError, Python, call
from tests.snippets import ROOT

SEEDED_PLAY = "tests/platforms/seeded_play.py"

#: For the base install and for each extra. Between them, they use every dependency.
QUICK_TESTS = {
    "base": [
        "tests/arena/test_pool.py",
        "tests/batching/test_threads.py",
        "tests/cli/test_arena.py",
        "tests/core/test_files.py",
        "tests/envs/test_playthroughs.py",
        "tests/records",
        "tests/render/test_export.py",
    ],
    "web": ["tests/web/test_server.py"],
    "jax": ["tests/jax/test_interface.py"],
    "minari": ["tests/datasets"],
    "onnx": ["tests/training/test_export.py"],
    "train": ["tests/training/test_config.py", "tests/training/test_optimiser.py"],
}


def check_seeded_play(python, expected, folder):
    done = python.run(SEEDED_PLAY, cwd=folder)
    if done.stdout != expected:
        raise PlatformError(f"seeded play gave\n{done.stdout}and here it gives\n{expected}")
    return f"the same seeded play, on {done.stderr.splitlines()[0]}"


def check_training(python, folder):
    with tempfile.TemporaryDirectory() as runs:
        train = "-m", "omega_env", "train", "fast", "--out", Path(runs, "fast")
        settings = "evaluation={games: 2, opponents: [random], ladder: null}"
        python.run(*train, "--set", "steps=8192", settings, cwd=folder)
        python.run(*train, "--resume", "--set", "steps=16384", settings, cwd=folder)
    return "trained fast, and resumed it"


def check_tests(python, folder):
    files = [file for part in ("base", *python.extras) for file in QUICK_TESTS[part]]
    done = python.run("-m", "pytest", "-q", "--tb=short", "-m", "not slow", *files, cwd=folder)
    return done.stdout.splitlines()[-1]


def findings(python, expected, folder):
    yield check_seeded_play(python, expected, folder)
    if "train" in python.extras:
        yield check_training(python, folder)
    if python.runs_tests:
        yield check_tests(python, folder)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.platforms", description=__doc__)
    parser.add_argument("platforms", nargs="*", help=f"any of {', '.join(PLATFORMS)}, or all")
    parser.add_argument("--no-torch", action="store_true", help="leave out train and onnx")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "platforms")
    flags = parser.parse_args()
    for name in set(flags.platforms) - set(PLATFORMS):
        parser.error(f"there is no platform {name!r}; choose from {', '.join(PLATFORMS)}")
    extras, failed = ["web", "jax", "minari", *([] if flags.no_torch else ["train", "onnx"])], []

    # The tests run from a folder without the source, so that they import the installed wheel.
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(ROOT / "tests", Path(scratch, "tests"))
        shutil.copy(ROOT / "pyproject.toml", scratch)
        call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", scratch, ROOT)
        [wheel] = Path(scratch).glob("*.whl")
        expected = Python([sys.executable]).run(SEEDED_PLAY, cwd=scratch).stdout
        for name in flags.platforms or PLATFORMS:
            try:
                python = PLATFORMS[name](flags.folder.resolve() / name, wheel, extras)
                for finding in findings(python, expected, scratch):
                    print(f"{name}: {finding}", flush=True)
            except PlatformError as error:
                print(f"{name} FAILED: {error}", flush=True)
                failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
