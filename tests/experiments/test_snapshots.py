import dataclasses
import json
import shutil

import pytest

from omega_env.arena import Estimate
from omega_training.experiments import rate_snapshots
from tests.cli.commands import output, refusal


@pytest.fixture(scope="module")
def rated(trained):
    return rate_snapshots(trained / "a" / "seed-0", games=10)


def test_every_snapshot_meets_every_other_and_the_anchor(rated):
    assert list(rated.ratings) == [64, 128, 192]
    assert (rated.arena.anchor, rated.arena.games) == ("random", 6 * 10)
    for steps, gain in rated.gains.items():
        lead = rated.ratings[192].value - rated.ratings[steps].value
        assert gain.value == pytest.approx(lead, abs=0.1)


@pytest.mark.parametrize(
    ("gain", "words"),
    [
        ((50, 10, 90), "is still improving"),
        ((5, -9, 19), "cannot tell"),
        ((-50, -90, -10), "worse"),
    ],
)
def test_the_verdict_is_on_the_last_quarter(rated, gain, words):
    gains = {100: Estimate(900, 800, 1000), 300: Estimate(*gain), 400: Estimate(0, 0, 0)}
    conclusion = dataclasses.replace(rated, gains=gains).conclusion
    assert words in conclusion and conclusion.endswith("since step 300.")


def test_the_command_thins_the_snapshots_and_keeps_both_ends(trained, tmp_path, capsys):
    flags = ("--most", 2, "--games", 4, "--anchor", "greedy", "--html", tmp_path / "s.html")
    printed = json.loads(output(capsys, "snapshots", trained / "a" / "seed-0", *flags, "--json"))
    assert [snapshot["steps"] for snapshot in printed["snapshots"]] == [64, 192]
    assert "Rating above greedy" in (tmp_path / "s.html").read_text("utf-8")


def test_a_run_without_snapshots_is_told_how_to_keep_them(trained, tmp_path, capsys):
    run = shutil.copytree(trained / "a" / "seed-0", tmp_path / "run")
    shutil.rmtree(run / "snapshots")
    assert "snapshot_every" in refusal(capsys, "snapshots", run)
