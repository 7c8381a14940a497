"""Whose fault a failure is, and agents that disturb their process."""

import errno
import json
import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

from omega_env import make_game
from omega_env.arena import play_arena, read_records, score_endgames
from omega_env.arena.referee import raise_unless_agents_fault
from tests.arena import players
from tests.cli.commands import output

SMALL = make_game("omega", size=3)
ROOT = Path(__file__).parents[2]

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="uses the C library or poll")


def wrapped(cause):
    error = SystemError("a kernel returned a result with an exception set")
    error.__cause__ = cause
    return error


def omega(*arguments, **options):
    command = [sys.executable, "-m", "omega_env", *map(str, arguments), "--size=3", "--games=2"]
    return subprocess.run(command, cwd=ROOT, text=True, **options)


@pytest.mark.parametrize(
    ("error", "raised"),
    [
        (MemoryError(), MemoryError),
        (RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), MemoryError),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), MemoryError),
        (OSError(errno.ENOSPC, "No space left on device"), OSError),
        (OSError(errno.EMFILE, "Too many open files"), OSError),
        (wrapped(MemoryError()), MemoryError),
        (wrapped(KeyboardInterrupt()), KeyboardInterrupt),
    ],
    ids=repr,
)
def test_the_machines_fault_stops_the_arena_and_leaves_games_unplayed(error, raised, tmp_path):
    calls = iter(range(200))

    def unlucky(position):
        if next(calls, None) is None:
            raise error
        return players.first_cell(position)

    def play(agent, **options):
        return play_arena(SMALL, {"mine": agent, "random": "random"}, 40, **options).to_dict()

    with pytest.raises(raised):
        play(unlucky, record=(record := tmp_path / "games.jsonl"))
    assert [game.forfeit for game in read_records(record)] == [None] * 16
    assert play(players.first_cell, record=record, resume=True) == play(players.first_cell)
    with pytest.raises(raised):
        score_endgames(SMALL, unlucky)


@posix_only
def test_output_that_nobody_reads_is_no_forfeit_and_no_success(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    agents = ["python:tests.arena.players:chatty", "random"]
    finished = omega("arena", *agents, "--out", tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert finished.returncode == 141
    assert read_records(tmp_path / "games.jsonl") == []


@posix_only
def test_what_an_agent_prints_from_c_does_not_spoil_the_json():
    agents = ["python:tests.arena.players:prints_from_c", "random"]
    finished = omega("eval", *agents, "--json", "--endgames=0", capture_output=True)
    assert json.loads(finished.stdout)["games"] == 2
    assert {"thinking", "still thinking"} <= set(finished.stderr.splitlines())


def test_an_agent_that_changes_folder_moves_no_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    output(capsys, "arena", "python:tests.arena.players:moves_house", "random", "--out=out")
    assert (tmp_path / "out" / "report.html").exists()
    play_arena(SMALL, [players.moves_house, "random"], 2)
    assert Path.cwd() == tmp_path


@pytest.mark.parametrize(
    "words",
    [
        "DefaultCPUAllocator: not enough memory: you tried to allocate 64 bytes.",
        "bad allocation",
        "cuDNN error: CUDNN_STATUS_ALLOC_FAILED",
        "[WinError 1455] The paging file is too small for this operation to complete",
    ],
)
def test_other_systems_words_for_no_memory_are_no_forfeit(words):
    with pytest.raises(MemoryError):
        raise_unless_agents_fault(RuntimeError(words))


def test_windows_calls_closed_output_an_invalid_argument(monkeypatch):
    closed = OSError(errno.EINVAL, "Invalid argument")
    if hasattr(select, "poll"):
        raise_unless_agents_fault(closed)
        monkeypatch.delattr(select, "poll")
    raise_unless_agents_fault(OSError(errno.EINVAL, "Invalid argument", "a?b.txt"))
    with pytest.raises(OSError, match="Invalid argument"):
        raise_unless_agents_fault(closed)
