"""The package as users get it: from a wheel built from the sdist, and from a git URL."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.snippets import ROOT


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(what, target):
    """Returns the installed files. Dependencies come from the environment of the tests."""
    flags = "--no-deps", "--no-build-isolation", "--no-compile", "--no-index"
    run(sys.executable, "-m", "pip", "install", *flags, "--target", target, what)
    packages = [path for path in target.iterdir() if path.suffix != ".dist-info"]
    assert {path.name for path in packages} == {"bin", "omega_env", "omega_training"}
    files = (file for package in packages for file in package.rglob("*") if file.is_file())
    return {file.relative_to(target).as_posix(): file.read_bytes() for file in files}


@pytest.mark.slow
@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_both_installs_are_the_same_and_train_from_an_empty_folder(tmp_path):
    source, site, empty = tmp_path / "source", tmp_path / "site", tmp_path / "empty"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run("git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-m.", cwd=source)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source)

    [wheel] = tmp_path.glob("*.whl")
    files = install(wheel, site)
    assert files == install(f"git+{source.as_uri()}", tmp_path / "from-git")
    weights = [len(data) for name, data in files.items() if name.endswith(".safetensors")]
    assert len(weights) == 16
    assert max(weights) < 2_000_000

    empty.mkdir()
    cache = str(tmp_path / "cache")
    environment = {**os.environ, "PYTHONPATH": str(site), "NUMBA_CACHE_DIR": cache}
    options = {"cwd": empty, "env": environment}
    where = "import omega_training.preset_files as p; print(p.presets()['quickstart'])"
    assert run(sys.executable, "-c", where, **options).startswith(str(site))
    short = "steps=1", "threads=1", "evaluation={games: 2, opponents: [random]}"
    run(site / "bin" / "omega", "train", "quickstart", "--set", *short, **options)
    assert (empty / "runs" / "quickstart" / "best.safetensors").exists()
