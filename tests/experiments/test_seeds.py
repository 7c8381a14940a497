import json
import shutil
import signal
from pathlib import Path

import pytest
import yaml

from omega_env import InputError
from omega_env._utils.seed_folder import SeedFolder
from omega_env.cli import main
from omega_training import open_run, train
from omega_training.experiments import seeds, train_seeds
from tests.cli.commands import output, refusal
from tests.experiments.tiny import TINY
from tests.training.runs import contents, files_in

SAMPLE = Path(__file__).with_name("samples") / "seeds-1"


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained / "a", tmp_path / "a")


@pytest.fixture
def config(tmp_path):
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump({**TINY, "learning_rate": 3e-3}))
    return tmp_path / "tiny.yaml"


def test_each_seed_is_the_run_that_it_would_be_alone(trained, config, tmp_path):
    train(config, tmp_path / "alone", overrides={"seed": 1, "threads": 1})
    assert contents(trained / "a" / "seed-1") == contents(tmp_path / "alone")
    assert contents(trained / "a" / "seed-0") != contents(tmp_path / "alone")


def test_resuming_trains_what_is_missing_and_leaves_the_rest(trained, copy, capsys):
    shutil.rmtree(copy / "seed-0")
    before = (copy / "seed-1" / "latest.safetensors").read_bytes()
    assert "omega compare" in output(capsys, "train", copy, "--resume", "--workers", 1)
    assert contents(copy / "seed-0") == contents(trained / "a" / "seed-0")
    assert (copy / "seed-1" / "latest.safetensors").read_bytes() == before


def test_resuming_can_add_seeds_and_change_all_of_them(copy):
    runs = train_seeds(copy, [5], overrides={"steps": 256}, resume=True, workers=1)
    assert [(run.config.seed, run.steps) for run in runs] == [(0, 256), (1, 256), (5, 256)]
    assert SeedFolder(copy).read_plan().seeds == [0, 1, 5]


def test_a_change_that_cannot_be_resumed_starts_no_new_seed(copy):
    before = SeedFolder(copy).read_plan()
    with pytest.raises(InputError, match="cannot change"):
        train_seeds(copy, [5], overrides={"network.channels": 8}, resume=True, workers=1)
    assert not (copy / "seed-5").exists()
    assert SeedFolder(copy).read_plan() == before


def test_ctrl_c_saves_and_a_resume_ends_the_same(trained, config, tmp_path, monkeypatch, capsys):
    folder = tmp_path / "out"
    with monkeypatch.context() as patched:
        patched.setattr(
            seeds._StopWithTheOthers, "on_iteration", lambda *_: signal.raise_signal(signal.SIGINT)
        )
        flags = ["--seeds", "0", "1", "--out", str(folder), "--workers", "1"]
        assert main(["train", str(config), *flags]) == 130
    assert "--resume" in capsys.readouterr().err
    assert open_run(folder / "seed-0").steps == 64
    assert not (folder / "seed-1").exists()
    train_seeds(out=folder, resume=True, workers=1)
    for seed in ("seed-0", "seed-1"):
        assert contents(folder / seed) == contents(trained / "a" / seed)


@pytest.mark.slow
def test_workers_stop_saved_and_end_with_the_same_weights(trained, config, tmp_path):
    folder, signalled = tmp_path / "out", []

    def interrupt_once_under_way(done, total):
        if not signalled and (folder / "seed-0" / "latest.safetensors").exists():
            signalled.append(signal.raise_signal(signal.SIGTERM))

    with pytest.raises(KeyboardInterrupt):
        endless = {"steps": 10**9}
        train_seeds(
            config, [0, 1], folder, overrides=endless, workers=2, progress=interrupt_once_under_way
        )
    assert open_run(folder / "seed-0").steps > 0
    assert not SeedFolder(folder).stop.exists()
    train_seeds(config, [0, 1], tmp_path / "whole", workers=2)
    assert contents(tmp_path / "whole" / "seed-1") == contents(trained / "a" / "seed-1")


def test_a_plan_of_the_first_format_resumes(tmp_path):
    runs = train_seeds(shutil.copytree(SAMPLE, tmp_path / "old"), resume=True, workers=1)
    assert [(run.config.seed, run.steps, run.game.cells) for run in runs] == [(7, 64, 19)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--seeds", 0, 0], "each once"),
        (["--seeds", -1], "a seed must be"),
        (["--seeds", 0, "--set", "seed=3"], "leave out --set seed"),
        (["--seeds", 0, 1, "--set", "evaluation.opponents=[nobody]"], "unknown agent"),
        (["--seeds", 0, "--resume"], "no seeds to resume"),
    ],
)
def test_bad_input_leaves_no_folder(config, tmp_path, flags, message, capsys):
    out = tmp_path / "out"
    assert message in refusal(capsys, "train", config, "--out", out, "--workers", 1, *flags)
    assert not out.exists()


@pytest.mark.parametrize(("inner", "message"), [("", "add --resume"), ("seed-0", "holds a run")])
def test_what_exists_is_not_trained_over(copy, inner, message):
    before = files_in(copy)
    with pytest.raises(InputError, match=message):
        train_seeds(TINY, [0], copy / inner)
    assert files_in(copy) == before


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "damaged"), ("[]", "damaged"), (json.dumps({"format": 2}), "upgrade")],
)
def test_a_plan_that_cannot_be_read_is_named(copy, text, message):
    (copy / "seeds.json").write_text(text)
    with pytest.raises(InputError, match=message):
        train_seeds(copy, resume=True)
