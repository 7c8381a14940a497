import contextlib
import io
import logging
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

import omega_env
from omega_env._utils import registry
from omega_env._utils.hints import command_hint
from omega_env.cli import main, replay
from omega_env.jit.cache import note_miss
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


@pytest.fixture
def no_imports(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "_imported", [])
    monkeypatch.syspath_prepend(tmp_path)


def running(monkeypatch, run):
    """The status of a command whose work is `run`."""
    monkeypatch.setattr(replay, "run", lambda args: run())
    return main(["replay", "record"])


@pytest.mark.parametrize("words", ["--import={} replay {}", "replay --import {} {}"])
def test_a_module_is_imported_before_the_flags_are_made(no_imports, tmp_path, capsys, words):
    name = f"adds_a_flag_{len(words)}_{words[0] == '-'}"
    (tmp_path / f"{name}.py").write_text(
        "from omega_env.cli import replay\nreplay._PICTURES['bmp'] = 'a bitmap'\n"
    )
    with mock.patch.dict(replay._PICTURES), pytest.raises(SystemExit):
        main(words.format(name, "--help").split())
    assert "--bmp FILE" in capsys.readouterr().out
    assert command_hint("eval", "a") == f"omega eval a --import {name}"


def test_a_module_that_cannot_be_imported_is_one_line(capsys):
    assert "cannot import absent: ModuleNotFound" in refusal(capsys, "replay", "--import=absent")


@pytest.mark.parametrize(
    ("error", "status", "cause"),
    [
        (SystemExit(0), 1, "sys.exit(0)"),
        (SystemExit(), 1, "sys.exit(None)"),
        (BrokenPipeError(32, "engine closed"), 141, "engine closed"),
        (MemoryError(), 1, "out of memory"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_an_unfinished_command_says_so_and_fails(monkeypatch, capsys, error, status, cause):
    assert running(monkeypatch, mock.Mock(side_effect=error)) == status
    assert cause in capsys.readouterr().err


def test_sigterm_stops_a_command_as_ctrl_c_does_with_one_line_on_what_is_kept(monkeypatch, capsys):
    def work():
        try:
            signal.raise_signal(signal.SIGTERM)
        except KeyboardInterrupt as error:
            signal.raise_signal(signal.SIGTERM)  # a second one cannot spoil the tidying up
            error.add_note("The games are kept.")
            raise

    before = signal.getsignal(signal.SIGTERM)
    assert running(monkeypatch, work) == 130
    assert capsys.readouterr().err == "omega: interrupted. The games are kept.\n"
    assert signal.getsignal(signal.SIGTERM) is before


def test_ctrl_c_keeps_its_status_when_it_has_also_ended_the_reader(monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w", buffering=1) as closed, contextlib.redirect_stderr(closed):
        assert running(monkeypatch, mock.Mock(side_effect=KeyboardInterrupt)) == 130


def test_compiling_is_announced_once_however_many_kernels_need_it(monkeypatch, capsys):
    def compile_three():
        for _ in range(3):
            note_miss()

    assert running(monkeypatch, compile_three) == 0
    assert capsys.readouterr().err.count("Compiling") == 1


def test_log_messages_show_on_stderr_once(monkeypatch, capsys):
    def log():
        logging.getLogger("omega_training.runs").info("training on %s", "cpu")
        logging.getLogger("omega_env.arena").warning("games repeat")
        logging.getLogger("omega_env.arena").debug("hidden")

    for _ in range(2):
        assert running(monkeypatch, log) == 0
        assert capsys.readouterr() == ("", "training on cpu\nomega: warning: games repeat\n")


@pytest.mark.parametrize(
    ("platform", "quoted"),
    [("linux", r"'runs\a b' './R&D'"), ("win32", r'"runs\a b" ./R^&D')],
)
def test_a_hint_is_quoted_for_the_systems_shell(no_imports, monkeypatch, platform, quoted):
    monkeypatch.setattr(sys, "platform", platform)
    assert command_hint("eval", r"runs\a b", Path("R&D"), 5) == f"omega eval {quoted} 5"
