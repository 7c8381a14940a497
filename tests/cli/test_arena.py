import json
import os
import signal
import subprocess
import sys

import pytest

from omega_env import make_game
from omega_env.arena import play_arena, read_records, reports
from omega_env.cli import main
from omega_env.workers import pool
from tests.cli.commands import output, refusal
from tests.signals import KILL

AGENTS = ["random", "greedy", "heuristic"]
ARENA = ("arena", *AGENTS, "--size=3", "--games=6")

STOPS_THE_ARENA = """
import os, signal

steps = 0

def agent(position):
    global steps
    steps += 1
    if steps == 200 and "SIGNAL" in os.environ:
        if (number := int(os.environ["SIGNAL"])) == signal.SIGINT:
            signal.signal(number, signal.default_int_handler)  # ignored in the background
            signal.raise_signal(number)
        os.kill(os.getpid(), number)
    return position.legal_actions()[0]
"""


def test_it_prints_and_saves_what_play_arena_finds(capsys, tmp_path):
    result = play_arena(make_game("omega", size=3), AGENTS, 6)
    out = tmp_path / "new" / "folder"
    assert output(capsys, *ARENA, "--out", out) == reports.to_text(result)
    assert len(read_records(out / "games.jsonl")) == 18
    assert (out / "results.json").read_bytes().decode() == reports.to_json(result)
    assert (out / "results.csv").read_bytes().decode() == reports.to_csv(result)
    assert (out / "report.html").read_bytes().decode() == reports.to_html(result)


def test_the_format_flags_reach_the_arena(capsys):
    flags = ("--gauntlet", "--tournament", "--anchor=random", "--seed=3", "--opening=1", "--json")
    options = {"gauntlet": True, "tournament": True, "anchor": "random", "opening": 1}
    expected = play_arena(make_game("omega", size=3), AGENTS, 6, 3, **options)
    assert json.loads(output(capsys, *ARENA, *flags)) == expected.to_dict()


def test_a_long_arena_moves_to_workers_with_the_same_result(capsys, monkeypatch):
    pools, open_pool = [], pool.open_pool
    monkeypatch.setattr(pool, "open_pool", lambda *where: pools.append(where) or open_pool(1))
    monkeypatch.setattr(pool, "_SECONDS_ALONE", 1000)
    alone = output(capsys, *ARENA)
    assert not pools
    monkeypatch.setattr(pool, "_SECONDS_ALONE", 0)
    assert output(capsys, *ARENA) == alone
    assert pools == [(None, None)]


@pytest.mark.parametrize(("stop", "status"), [(KILL, KILL), (signal.SIGINT, 130)])
def test_a_stopped_arena_resumes_with_nothing_lost(stop, status, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "stopper.py").write_text(STOPS_THE_ARENA)
    arena = ("arena", "python:stopper:agent", "random", "--size=3", "--games=40", "--workers=1")
    stopped = subprocess.run(
        [sys.executable, "-m", "omega_env", *arena, "--out=out"],
        env={**os.environ, "SIGNAL": str(stop.value)},
        capture_output=True,
    )
    assert abs(stopped.returncode) == status
    assert b"Traceback" not in stopped.stderr
    assert 0 < len(read_records("out/games.jsonl")) < 40
    assert output(capsys, *arena, "--out=out", "--resume") == output(capsys, *arena)
    assert [record.index for record in read_records("out/games.jsonl")] == list(range(40))


@pytest.mark.parametrize("name", ["games.jsonl", "report.html"])
def test_nothing_is_overwritten(name, capsys, tmp_path):
    (tmp_path / name).write_text("mine")
    assert "already exists" in refusal(capsys, *ARENA, "--out", tmp_path)
    assert name in refusal(capsys, *ARENA, "--out", tmp_path, "--resume")
    assert "is a file" in refusal(capsys, *ARENA, "--out", tmp_path / name)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: "mine"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("random", "at least two agents"),
        ("random greedy --tournament --pie-rule", "no pie rule"),
        ("random greedy --resume", "needs --out"),
        ("random greedy --workers 0", "workers must be"),
    ],
)
def test_bad_input_is_one_line(capsys, arguments, cause):
    assert cause in refusal(capsys, "arena", *arguments.split())


def test_a_tilde_is_the_home_folder(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    output(capsys, *ARENA, "--out=~/arena")
    output(capsys, "replay", "~/arena", "--svg=~/game.svg")
    output(capsys, "eval", "random", "random", "--games=2", "--endgames=0", "--record=~/games")
    assert os.listdir(tmp_path) == ["home"]
    assert sorted(os.listdir(tmp_path / "home")) == ["arena", "game.svg", "games"]


def test_a_report_that_a_kill_left_half_written_is_cleared_away(capsys, tmp_path):
    (tmp_path / ".results.csv.0a1b.partial").touch()
    output(capsys, *ARENA, "--out", tmp_path)
    assert not list(tmp_path.glob(".*"))


def test_an_agent_that_always_fails_is_an_error_that_keeps_the_other_results(capsys, tmp_path):
    agents = ["python:tests.arena.players:raises", "greedy", "random"]
    assert main(["arena", *agents, "--size=3", "--games=2", f"--out={tmp_path}"]) == 2
    assert "raises failed in every game" in capsys.readouterr().err
    assert json.loads((tmp_path / "results.json").read_text())["games"] == 6
