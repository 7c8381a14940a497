"""These tests run against the real libraries, so a skip here is a failure."""

import os
import runpy
import sys

import pytest

import omega_env
from tests.pipelines.results import EXAMPLES, read_rating, read_results

# RLlib starts Ray by itself where it finds none, and Ray then reaches for the network. With
# this, that is an error. Tests that need Ray start it in a network namespace.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"

GAMES = {
    "omega": {"game": "omega", "size": 3},
    "omega for three": {"game": "omega", "size": 3, "players": 3},
    "oomw": {"game": "oomw"},
}


def _fail_if_skipped(report):
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a pipeline's test may not be skipped: {report.longrepr}"
        vars(report).pop("wasxfail", None)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


@pytest.fixture(params=GAMES)
def game(request):
    options = dict(GAMES[request.param])
    return omega_env.make_game(options.pop("game"), **options)


@pytest.fixture
def run_example(monkeypatch, capsys):
    """Runs an example in this process, which saves importing its library again."""
    monkeypatch.syspath_prepend(EXAMPLES)

    def run(name, flags, read=read_results):
        monkeypatch.setattr(sys, "argv", [name, *flags.split()])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return read(capsys.readouterr().out)

    return run


@pytest.fixture
def rate_example(run_example):
    """The rating with which an example ends."""
    return lambda name, flags: run_example(name, f"{flags} --games 2", read_rating)
