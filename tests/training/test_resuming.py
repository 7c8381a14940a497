import json
import shutil
from pathlib import Path

import pytest
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator

from omega_env.cli import main
from omega_training import open_run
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


def test_a_shape_that_the_first_weights_overrule_is_reported(tmp_path, capsys):
    first, second = runs.train(tmp_path / "first", "ppo", "steps=1"), tmp_path / "second"
    runs.train(second, "ppo", "steps=1", f"init={first}", "network.channels=8")
    assert "network.channels is 4, not 8" in capsys.readouterr().err
    assert runs.resume(second, "steps=256", "network.blocks=1") == 0
    assert "network.blocks is 2, not 1" in capsys.readouterr().err
    assert runs.resume(second, "steps=384") == 0
    assert "network." not in capsys.readouterr().err


def test_a_self_play_run_resumes_without_an_option_that_came_after_it(tmp_path, capsys):
    folder = shutil.copytree(SAMPLES / "run-2-selfplay", tmp_path / "run")
    assert runs.resume(folder, "steps=320") == 0
    assert "network." not in capsys.readouterr().err
    assert runs.resume(folder, "steps=384") == 0
    capsys.readouterr()
    changed = "--resume", "--set", "network.options.symmetric=true"
    assert "cannot change network.options.symmetric" in refusal(capsys, "train", folder, *changed)
    assert [row["steps"] for row in open_run(folder).history] == [64, 128, 192, 256, 320, 384]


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


@pytest.mark.parametrize("name", ["config.yaml", "latest.safetensors", "best.safetensors"])
def test_a_file_of_a_run_names_that_run(name, tmp_path):
    folder = runs.train(tmp_path / "run", "ppo", "steps=1")
    assert main(["train", str(folder / name), "--resume", "--set", "steps=256"]) == 0
    assert runs.contents(folder)[0] == 256


def test_two_folders_to_resume_are_refused(tmp_path, capsys):
    one, other = (shutil.copytree(SAMPLES / "run-1-ppo", tmp_path / name) for name in "ab")
    assert "leave out --out" in refusal(capsys, "train", one, "--resume", "--out", other)


def test_an_edit_to_the_runs_own_config_is_recorded_as_a_change(tmp_path):
    folder = runs.train(tmp_path / "run", "ppo", "steps=128")
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace("\nsteps: 128", "\nsteps: 256"))
    assert runs.resume(folder) == 0
    changes = json.loads((folder / "run.json").read_text())["changes"]
    assert changes == [{"at_step": 128, "steps": {"from": 128, "to": 256}}]


def test_a_tilde_in_out_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert main([*runs.arguments(tmp_path / "run", "ppo", "steps=1"), "--out=~/run"]) == 0
    assert runs.contents(tmp_path / "home" / "run")[0] == 128


def test_a_resumes_events_replace_those_past_the_checkpoint_whatever_the_clock_says(tmp_path):
    folder = runs.train(tmp_path / "run", "ppo", "steps=128")
    saved = (folder / "latest.safetensors").read_bytes()
    assert runs.resume(folder, "steps=384") == 0
    (folder / "latest.safetensors").write_bytes(saved)  # as if killed before it saved
    events = folder / "tensorboard"
    for second, file in enumerate(sorted(events.iterdir()), 9_000_000_000):
        file.rename(events / f"events.out.tfevents.{second}.zzz.99999.0")

    assert runs.resume(folder, "steps=512") == 0
    scalars = event_accumulator.EventAccumulator(str(events)).Reload().Scalars("train/seconds")
    page = plugin_event_accumulator.EventAccumulator(str(events)).Reload().Tensors("train/seconds")
    assert [one.step for one in scalars] == [one.step for one in page] == [128, 256, 384, 512]
    seconds = [row["seconds"] for row in open_run(folder).history]
    assert [one.value for one in scalars] == pytest.approx(seconds)
