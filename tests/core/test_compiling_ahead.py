"""Processes that share the work of compiling."""

import functools
import subprocess
import threading
from pathlib import Path

import psutil
import pytest

import omega_env
from omega_env._utils.files import sole_writer
from omega_env.games.omega.game import Omega
from omega_env.jit import cache
from omega_env.networks.driver import paint_start
from omega_env.workers import ahead
from tests.core.test_compiled_code import run_python


class Variant(Omega):
    pass


@pytest.fixture
def started(monkeypatch):
    """The helper processes, on what seems to be a machine with a spare core."""

    def popen(*arguments, **options):
        helpers.append(real(*arguments, **options))
        return helpers[-1]

    helpers, real = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", popen)
    monkeypatch.setattr(ahead, "usable_cores", lambda: 2)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    return helpers


def test_one_helper_starts_at_the_first_miss_and_ends_with_the_block(started):
    game = omega_env.make_game()
    with ahead.compiling_ahead(omega_env.Position, game):
        assert started == []
        with ahead.compiling_ahead(omega_env.Position, game):
            cache.note_miss()
        cache.note_miss()
    cache.note_miss()
    [helper] = started
    assert not psutil.pid_exists(helper.pid)


@pytest.mark.parametrize(("game", "threads"), [(Variant(), "2"), (Omega(), "1")])
def test_no_helper_starts_for_a_users_game_or_on_one_thread(game, threads, started, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    with ahead.compiling_ahead(omega_env.Position, game):
        cache.note_miss()
    assert started == []


@pytest.mark.slow
def test_what_a_helper_compiles_is_not_compiled_again(started, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    Path("pickle.py").write_text("raise SystemExit('a file in the working folder was run')")
    with ahead.compiling_ahead(functools.partial(paint_start, "groups"), Omega()):
        cache.note_miss()
        assert started[0].wait(300) == 0
    Path("pickle.py").unlink()
    code = """
        import omega_env.networks.driver
        omega_env.networks.driver.paint_start("groups", omega_env.make_game(size=7))
        print(len(compiles.buffer))
    """
    assert run_python(code, tmp_path) == "0"


def test_a_claim_waits_for_whoever_is_compiling_and_leaves_no_file(tmp_path):
    def claim():
        with cache.claimed(file):
            seen.append(file.exists())

    file, seen = tmp_path / "kernel", []
    with cache.claimed(file):
        (other := threading.Thread(target=claim)).start()
        other.join(0.2)
        file.touch()
    other.join()
    assert seen == [True]
    assert list(tmp_path.iterdir()) == [file]


def test_a_claim_does_not_wait_for_ever_for_a_process_that_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_PATIENCE", 0.05)
    with sole_writer(file := tmp_path / "kernel"), cache.claimed(file):
        file.touch()
    assert list(tmp_path.iterdir()) == [file]
