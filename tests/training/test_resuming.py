import shutil
from pathlib import Path

import pytest

from tests.cli.commands import refusal
from tests.training import runs

SAMPLES = Path(__file__).with_name("samples")


@pytest.mark.parametrize(
    ("algorithm", "change", "named"),
    [
        ("ppo", "game.size=4", "game.size from 3 to 4;"),
        ("ppo", "network.channels=8", "network.channels from 4 to 8;"),
        ("ppo", "ppo.self_play.share=0", "without a share of self-play, from 2 to 0;"),
        ("alphazero", "alphazero.boards=[{}]", "the number of alphazero.boards from 2 to 1;"),
        ("alphazero", "alphazero.boards=[{}, {}]", "alphazero.boards.options.size from 2 to 3;"),
    ],
)
def test_a_refused_change_is_named_with_its_values(algorithm, change, named, tmp_path, capsys):
    folder = shutil.copytree(SAMPLES / f"run-1-{algorithm}", tmp_path / "run")
    assert named in refusal(capsys, "train", folder, "--resume", "--set", change)


def test_a_run_cannot_be_given_a_start_afterwards(tmp_path, capsys):
    folder = runs.train(tmp_path / "run", "ppo", "steps=1")
    capsys.readouterr()
    line = refusal(capsys, "train", folder, "--resume", "--set", "init=pretrained")
    assert 'cannot change init from null to "pretrained"' in line


def test_a_run_whose_checkpoints_were_moved_is_not_started_again(tmp_path, capsys):
    folder = runs.train(tmp_path / "run", "ppo", "steps=1")
    capsys.readouterr()
    for name in ("latest", "best"):
        (folder / f"{name}.safetensors").unlink()
        before = runs.files_in(folder)
        assert "has lost latest.safetensors" in refusal(capsys, "train", folder, "--resume")
        assert runs.files_in(folder) == before

    (folder / "progress.csv").unlink()  # as after a kill before the first save
    assert runs.resume(folder) == 0
    assert runs.contents(folder)[0] == 128
