"""However a run ends, a good checkpoint is left, and a resume repairs the rest."""

import contextlib
import csv
import errno
import itertools
import json
import os
import signal
import subprocess
import sys
import time
import types
from pathlib import Path

import pytest
import torch
from tensorboard.summary.writer import record_writer

import omega_training
from omega_env import InputError
from omega_env.cli import main
from omega_training import open_run
from omega_training.algorithms import learner
from omega_training.models import hardware
from omega_training.models.checkpoint import load_checkpoint
from omega_training.runs import checks, logs
from omega_training.runs.folder import RunFolder
from tests.signals import sends_signals
from tests.training import runs

FAULT = {}  # an error for `opponent` to raise, once there is one


def opponent(position):
    if FAULT:
        raise FAULT["error"]
    return position.legal_actions()[0]


class Killed(BaseException):
    """Like a kill, it gives the run no chance to save."""


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(logs, "draw_curve", lambda run, history: b"%d" % len(history))
    yield
    FAULT.clear()


def break_opponent(at_step, error):
    class Saboteur(omega_training.Callback):
        def on_iteration(self, run, figures):
            if run.steps >= at_step:
                FAULT["error"] = error

    return [Saboteur()]


def visible(folder):
    run = open_run(folder)
    with run.folder.table.open() as file:
        rows = [row["steps"] for row in csv.DictReader(file)]
    summary = json.loads(run.folder.summary.read_text())
    best = load_checkpoint(run.folder.best)
    return (
        runs.contents(folder),
        rows,
        (summary["steps"], summary["best"], best.steps, next(best.network.parameters()).tolist()),
        (run.folder.curve.read_bytes(), list(run.snapshots), run.config),
    )


def test_a_kill_at_any_replacement_is_repaired(tmp_path, monkeypatch):
    options = {"steps": 128, "snapshot_every": 128, "ppo__self_play__share": 0}
    whole, replace = visible(runs.run(tmp_path / "whole", **options).path), os.replace
    for fatal in itertools.count(1):
        folder, count = tmp_path / str(fatal), itertools.count(1)

        def dying(source, target, fatal=fatal, count=count):
            if next(count) >= fatal:
                Path(source).rename(Path(source).with_name(".left.partial"))
                raise Killed
            replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", dying)
            try:
                runs.run(folder, **options)
                break
            except Killed:
                pass
        if (folder / "config.yaml").exists():
            omega_training.train(folder, resume=True)
        else:
            runs.run(folder, **options)
        assert visible(folder) == whole
        assert not list(folder.rglob("*.partial"))
    assert fatal > 8


@pytest.mark.parametrize(
    ("algorithm", "error"), [("ppo", SystemExit(0)), ("selfplay", BrokenPipeError(32, "closed"))]
)
def test_an_opponent_that_fails_leaves_a_save_that_resumes_exactly(algorithm, error, tmp_path):
    curriculum = [{"opponents": {f"python:{__name__}:opponent": 1}}]
    options = {"algorithm": algorithm, f"{algorithm}__curriculum": curriculum, "steps": 256}
    with pytest.raises(type(error)) as raised:
        runs.run(tmp_path / "run", callbacks=break_opponent(1, error), **options)
    [note] = raised.value.__notes__
    assert f"saved at step {open_run(tmp_path / 'run').history[0]['steps']}," in note
    FAULT.clear()
    omega_training.train(tmp_path / "run", resume=True)
    assert visible(tmp_path / "run") == visible(runs.run(tmp_path / "whole", **options).path)


def test_an_evaluation_with_a_forfeit_does_not_replace_the_best(tmp_path):
    opponents = ["random", f"python:{__name__}:opponent"]
    callbacks = break_opponent(256, TimeoutError())
    run = runs.run(tmp_path / "run", callbacks=callbacks, evaluation__opponents=opponents)
    assert run.best["steps"] == load_checkpoint(run.path).steps == 256


@pytest.mark.parametrize(("algorithm", "rate"), [("ppo", 10), ("ppo", 1e3), ("selfplay", 1e3)])
def test_huge_finite_weights_are_never_saved(algorithm, rate, tmp_path):
    run = runs.run(tmp_path / "run", algorithm, steps=128)
    before = visible(run.path)
    with pytest.raises(InputError, match="diverged after step 128"):
        omega_training.train(run, resume=True, overrides={"steps": 512, "learning_rate": rate})
    assert visible(run.path) == before


def test_a_locked_log_is_a_warning_and_a_locked_checkpoint_is_tried_again(
    tmp_path, monkeypatch, caplog
):
    replace, refusals = os.replace, {"latest.safetensors": 30, "progress.csv": 999, "run.json": 999}

    def locked(source, target):
        name = Path(target).name
        refusals[name] = refusals.get(name, 0) - 1
        if refusals[name] >= 0:
            raise PermissionError(13, "in use by another process")
        replace(source, target)

    monkeypatch.setattr(os, "replace", locked)
    monkeypatch.setattr(
        "omega_env._utils.files.time", types.SimpleNamespace(sleep=lambda seconds: None)
    )
    assert runs.contents(runs.run(tmp_path / "run").path)[0] == 512
    assert caplog.text.count("progress.csv, and training goes on") == 1


@pytest.mark.parametrize("seeds", [[], ["--seeds", 0, "--workers", 1]], ids=["run", "seeds"])
def test_a_disk_that_fills_gets_one_line_and_the_run_goes_on_from_its_last_save(
    seeds, tmp_path, monkeypatch, capsys
):
    folder, fsync = tmp_path / "out", os.fsync
    place = folder / "seed-0" if seeds else folder
    arguments = runs.arguments(folder, "selfplay", "checkpoint_every=128", "evaluation.every=1e9")

    def filling(file):
        if (place / "progress.csv").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(file)

    def unwritable(file, writer=record_writer.RecordWriter):
        filling(file)
        return writer(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        patch.setattr(record_writer, "RecordWriter", unwritable)
        assert main([*arguments, *map(str, seeds)]) == 2
    [line] = [
        one for one in capsys.readouterr().err.splitlines() if "omega:" in one or "No " in one
    ]
    assert line.startswith("omega: error")
    assert open_run(place).steps == 128
    assert not list(folder.rglob(".*"))

    assert main(["train", str(folder), "--resume", *map(str, seeds[2:])]) == 0
    assert runs.contents(place) == runs.contents(runs.run(tmp_path / "whole", "selfplay").path)


def test_runs_that_start_together_get_a_folder_each(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = RunFolder.unused("mine"), RunFolder.unused("mine")
    with first.locked(), second.locked():
        assert [first.path.name, second.latest.parent.name] == ["mine", "mine-2"]


@pytest.mark.slow
@sends_signals
def test_ctrl_c_saves_even_when_it_has_ended_the_reader_of_the_output(tmp_path):
    folder = tmp_path / "run"
    arguments = runs.arguments(folder, "ppo", "steps=1e9", "evaluation.every=1e9")
    command = [sys.executable, "-m", "omega_env", *arguments, "--set=checkpoint_every=1e9"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            while not any(f.stat().st_size > 500 for f in folder.glob("tensorboard/*")):
                assert process.poll() is None
                time.sleep(0.01)
            process.stdout.close()
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 130
    assert open_run(folder).steps > 0


@pytest.mark.parametrize(
    ("algorithm", "overrides", "message"),
    [
        ("ppo", {"ppo__envs": 1024, "ppo__rollout_steps": 2**20}, "lower ppo.rollout_steps"),
        ("ppo", {"network": {"channels": 1024, "blocks": 64}}, r"least 19\.\d GB.* 4\.0 GB"),
        (
            "alphazero",
            {"alphazero__batch_size": 65536, "network": "board"},
            "lower alphazero.batch_size",
        ),
        ("alphazero", {"alphazero__boards": [{"games": 10**6}]}, "lower the games of"),
        ("alphazero", {"alphazero__boards": [{"games": 10**12}]}, "at most 1,000,000 "),
        ("alphazero", {"alphazero__reuse": 1e12}, "at most 1,000 "),
        ("alphazero", {"alphazero__random_opening": 10**30}, "at most 10,000 "),
        ("selfplay", {"selfplay__boards": [{"games": 10**6}]}, "GB of memory"),
        ("ppo", {"ppo__epochs": 10**12}, "at most 1,000 "),
        ("ppo", {"learning_rate": 1e39}, r"at most 1e\+30"),
    ],
)
def test_a_size_beyond_the_machine_is_refused(algorithm, overrides, message, tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "usable_memory", lambda: 4 * 10**9)
    monkeypatch.setattr(learner, "Games", lambda *_, **__: pytest.fail("it waited for a game"))
    with pytest.raises(InputError, match=message):
        runs.run(tmp_path / "run", algorithm, game__size=10, **overrides)
    assert not list(tmp_path.iterdir())


def test_too_many_games_are_refused_before_the_network_is_built(tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "usable_memory", lambda: 4 * 10**9)
    monkeypatch.setattr(checks, "outline", lambda *_: pytest.fail("it outlined the network"))
    with pytest.raises(InputError, match=r"lower selfplay\.boards"):
        runs.run(tmp_path / "run", "selfplay", game__size=10, selfplay__boards=[{"games": 10**6}])


def test_a_gpu_that_is_found_but_cannot_compute_is_passed_over(monkeypatch, caplog):
    def too_old(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", too_old)
    assert hardware.choose_device("auto").type == "cpu"
    assert "no kernel image is available)" in caplog.text


def test_the_chosen_card_is_the_one_asked_about_bfloat16(monkeypatch):
    current = [0]

    @contextlib.contextmanager
    def selected(device):
        current.append(device.index)
        yield
        current.pop()

    monkeypatch.setattr(torch.cuda, "device", selected)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: current[-1] == 1)
    chosen = [hardware.choose_precision("auto", torch.device("cuda", card)) for card in (0, 1)]
    assert chosen == [torch.float32, torch.bfloat16]


def test_workers_get_the_learners_device_and_precision_but_no_gpu_under_ray():
    model = runs.board_model(omega_training.Config().make_game(), channels=4)
    model.device, model.precision = torch.device("cuda:1"), torch.bfloat16
    local, ray = (omega_training.Setup(None, model, None, at).for_workers() for at in (None, ""))
    assert (local.device, local.precision) == (model.device, torch.bfloat16)
    assert (ray.device.type, ray.precision) == ("cpu", torch.float32)
