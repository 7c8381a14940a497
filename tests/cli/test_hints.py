"""Every command that the product suggests is run as it was printed."""

import json
import re
import shlex
import signal
import sys
from pathlib import Path

import pytest

import omega_env
import omega_training
from omega_env.cli import main
from omega_training import open_run
from omega_training.runs import loop
from tests.cli.commands import output

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it splits as a POSIX shell does")

SHORT = "--set steps=64 evaluation.games=2 'selfplay.boards=[{games: 4}]'"
QUICK = "--games", 2, "--workers", 1, "--json"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("omega_env._utils.registry._imported", [])


@pytest.fixture
def hint_of(capsys):
    def run(command, status=0):
        assert main(shlex.split(command)) == status
        printed = "".join(capsys.readouterr())
        [hint] = re.findall(r"(?:Try:|with:?) omega (.*?)(?:, or |$)", printed, re.MULTILINE)
        return shlex.split(hint)

    return run


@pytest.mark.parametrize("out", ["expert", "my run", "-x"])
@pytest.mark.parametrize("size", [4, 5])
def test_the_hint_after_training_measures_that_run(out, size, hint_of, capsys):
    hint = hint_of(f"train fast --size {size} --out={shlex.quote(out)} {SHORT}")
    assert json.loads(output(capsys, *hint, *QUICK))["agent"] == f"./{out}"


def test_the_hint_after_training_on_an_own_ladder_rates_on_it(hint_of, capsys):
    output(capsys, "ladder", "--build", "greedy", "--size", 3, "--games", 20, "--out", "mine.json")
    hint = hint_of(f"train fast --size 3 --out run {SHORT} evaluation.ladder=mine.json")
    Path("mine.json").unlink()
    assert json.loads(output(capsys, *hint, *QUICK))["ladder"] == "mine"


def test_the_hint_after_seeds_compares_them(hint_of, capsys):
    hint = hint_of(f"train fast --size 3 --seeds 0 1 --workers 1 --out fast {SHORT}")
    assert len(json.loads(output(capsys, *hint, *QUICK))["settings"][0]["runs"]) == 2


@pytest.mark.parametrize(("flags", "run"), [("", "fast"), ("--seeds 0 --workers 1", "fast/seed-0")])
def test_the_hints_after_ctrl_c_finish_the_run(flags, run, hint_of, capsys, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("own_opponent.py").write_text("def act(position): return position.legal_actions()[0]")
    settings = f"{SHORT} steps=400 evaluation.opponents=[python:own_opponent:act]"
    with monkeypatch.context() as patch:
        patch.setattr(loop, "perf_counter", interrupting(loop.perf_counter))
        hint = hint_of(f"train fast --size 3 --out fast {flags} {settings}", status=130)
    assert not open_run(run).is_finished
    assert hint_of("compare fast", status=2)[:3] == hint[:3]
    del sys.modules["own_opponent"]
    output(capsys, *hint, "--workers", 1)
    assert open_run(run).is_finished
    del sys.modules["own_opponent"]


def interrupting(clock):
    calls = iter([lambda: signal.raise_signal(signal.SIGINT)])
    return lambda: next(calls, int)() or clock()


@pytest.mark.slow
def test_the_hint_after_an_export_plays_the_file(hint_of, capsys):
    hint = hint_of("export expert --size 3")
    assert json.loads(output(capsys, *hint, *QUICK, "--endgames", 0))["options"]["size"] == 3


def test_no_other_file_prints_a_hint():
    """A new one needs a test above, or beside those of its module."""
    folders = (Path(package.__file__).parent for package in (omega_env, omega_training))
    files = (file for folder in folders for file in folder.rglob("*.py"))
    hinting = {file.name for file in files if "command_hint(" in file.read_text("utf-8")}
    assert hinting == {
        "hints.py",
        "missing.py",
        "run_folders.py",
        "train.py",
        "export.py",
        "gathering.py",
    }
