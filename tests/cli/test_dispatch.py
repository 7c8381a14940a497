import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import omega_env
from omega_env.cli import main
from tests.cli.commands import output, refusal

SAMPLE = Path(__file__).parents[1] / "core" / "samples" / "record_v1.jsonl"
COMMANDS = {"train", "eval", "arena", "play", "replay", "export"}


def test_alone_it_lists_the_commands(capsys):
    assert {line.split()[0] for line in output(capsys).splitlines() if line} >= COMMANDS


def test_help_compiles_nothing_and_imports_nothing_heavy(tmp_path):
    script = """
import sys
from omega_env.cli import main
main([])
print(*{"torch", "ray", "scipy.optimize", "rich", "starlette"} & set(sys.modules), file=sys.stderr)
"""
    finished = subprocess.run(
        [sys.executable, "-c", script],
        env={**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (finished.returncode, finished.stderr.strip()) == (0, "")
    assert not list(tmp_path.iterdir())


def test_version(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out.strip() == omega_env.__version__


def test_unknown_commands_and_flags_are_one_line(capsys):
    assert "did you mean 'arena'" in refusal(capsys, "arean")
    assert "--colour" in refusal(capsys, "eval", "random", "random", "--colour")


def test_a_reader_that_has_left_causes_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    finished = subprocess.run(
        [sys.executable, "-m", "omega_env", "replay", SAMPLE],
        env={**os.environ, "PYTHONUNBUFFERED": ""},
        stdout=writer,
        stderr=subprocess.PIPE,
    )
    os.close(writer)
    assert finished.returncode == 0
    assert b"Error" not in finished.stderr


def test_output_survives_an_encoding_that_lacks_its_characters(monkeypatch):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, "ascii"))
    assert main(["replay", str(SAMPLE), "--list"]) == 0
    assert main(["eval", "greedy", "random", "--games=4", "--endgames=0"]) == 0
    assert b"Game 4: Zo\\xeb" in written.getvalue()
    assert b"Mean score margin" in written.getvalue()
