import csv
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from omega_env import Position, make_agent
from omega_env.cli import main
from omega_training.models.checkpoint import load_checkpoint
from omega_training.runs.folder import RunFolder
from tests.cli.commands import refusal
from tests.signals import KILL, KILLED, sends_signals
from tests.training import runs

ALGORITHMS = ["ppo", "alphazero"]


def table(folder):
    with (folder / "progress.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_run_folder_holds_all_that_it_should(tmp_path, capsys):
    folder = runs.train(tmp_path / "run", "ppo")
    assert "wins v random" in capsys.readouterr().err
    summary = json.loads((folder / "run.json").read_text())
    assert (summary["format"], summary["steps"]) == (1, 512)
    assert summary["versions"]["torch"] == torch.__version__
    assert load_checkpoint(folder).steps == summary["best"]["steps"]
    assert "format: 2" in (folder / "config.yaml").read_text()
    assert [row["steps"] for row in table(folder)] == ["128", "256", "384", "512"]
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert [event.step for event in events.Scalars("wins/random")] == [256, 512]
    assert Image.open(folder / "learning-curve.png").format == "PNG"

    assert main(["eval", str(folder), "random", "--games", "6", "--json", "--workers", "1"]) == 0
    assert json.loads(capsys.readouterr().out)["games"] == 6


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("game", ["{name: omega, size: 3, players: 4}", "{name: oomw, size: 5}"])
def test_a_resumed_run_equals_an_unbroken_one(algorithm, game, tmp_path):
    options = [f"game={game}", *["alphazero.boards=[{games: 6}]"] * (algorithm == "alphazero")]
    whole = runs.train(tmp_path / "whole", algorithm, *options)
    broken = runs.train(tmp_path / "broken", algorithm, *options, "steps=200")
    assert runs.contents(broken) != runs.contents(whole)
    assert runs.resume(broken, "steps=512") == 0
    assert runs.contents(broken) == runs.contents(whole)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "ending", "status"),
    [pytest.param("ppo", signal.SIGINT, 130, marks=sends_signals), ("alphazero", KILL, KILLED)],
)
def test_an_interrupted_or_killed_run_resumes_exactly(algorithm, ending, status, tmp_path):
    folder = tmp_path / "stopped"
    arguments = runs.arguments(folder, algorithm, "steps=1e9", "checkpoint_every=256")
    with subprocess.Popen([sys.executable, "-m", "omega_env", *arguments]) as process:
        try:
            while not (folder / "progress.csv").exists():
                assert process.poll() is None
                time.sleep(0.01)
        finally:
            process.send_signal(ending)
    assert process.returncode == status

    end = f"steps={runs.contents(folder)[0] + 256}"
    assert runs.resume(folder, end) == 0
    whole = runs.train(tmp_path / "whole", algorithm, end)
    assert runs.contents(folder) == runs.contents(whole)
    assert [row["steps"] for row in table(folder)] == [row["steps"] for row in table(whole)]


@pytest.mark.slow
def test_self_play_is_the_same_with_one_worker_or_two(tmp_path):
    one = runs.train(tmp_path / "one", "alphazero", "steps=256")
    assert main([*runs.arguments(tmp_path / "two", "alphazero", "steps=256"), "--workers=2"]) == 0
    assert runs.contents(one) == runs.contents(tmp_path / "two")


def test_intervals_do_not_depend_on_the_number_of_envs(tmp_path):
    for envs in (2, 32):
        folder = runs.train(tmp_path / str(envs), "ppo", f"ppo.envs={envs}")
        assert [row["steps"] for row in table(folder) if row["wins/random"]] == ["256", "512"]


def test_a_time_limit_ends_a_run(tmp_path):
    assert runs.contents(runs.train(tmp_path / "run", "ppo", "minutes=1e-9"))[0] == 128


def test_init_takes_the_weights_of_another_board_and_algorithm(tmp_path):
    first = runs.train(tmp_path / "first", "alphazero", "steps=1")
    changes = "game.size=4", "network.channels=64", "learning_rate=0", "steps=1"
    assert main([*runs.arguments(tmp_path / "next", "ppo", *changes), f"--init={first}"]) == 0
    weights = [
        load_checkpoint(folder).network.state_dict() for folder in (first, tmp_path / "next")
    ]
    torch.testing.assert_close(*weights)
    assert runs.resume(tmp_path / "next", "steps=256") == 0


def test_a_run_is_never_overwritten_or_changed_into_another(tmp_path, capsys):
    folder = runs.train(tmp_path / "run", "ppo", "steps=1")
    before = runs.files_in(folder)
    capsys.readouterr()
    assert "--resume" in refusal(capsys, *runs.arguments(folder, "ppo"))
    assert "not an empty folder" in refusal(capsys, "train", "quickstart", "--out", tmp_path)
    for change in ("game.size=4", "network.channels=8", "ppo.envs=4", "algorithm=alphazero"):
        assert "cannot change" in refusal(capsys, "train", folder, "--resume", "--set", change)
    with RunFolder(folder).locked():
        assert "another process" in refusal(capsys, "train", folder, "--resume")
    assert runs.files_in(folder) == before


def test_a_resume_takes_an_edited_file_and_records_what_changed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = Path(runs.arguments(tmp_path / "mine", "ppo")[1])
    assert main(["train", str(config), "--set", "steps=128"]) == 0
    assert main(["train", str(config), "--resume"]) == 0
    summary = json.loads((tmp_path / "runs" / "mine" / "run.json").read_text())
    assert summary["steps"] == 512
    assert summary["changes"] == [{"at_step": 128, "steps": {"from": 128, "to": 512}}]


def test_a_resume_that_diverges_or_has_nothing_to_do_changes_nothing(tmp_path, capsys):
    folder = runs.train(tmp_path / "run", "ppo", "steps=128")
    before = (folder / "config.yaml").read_text(), runs.contents(folder)
    assert runs.resume(folder) == 0
    printed = capsys.readouterr()
    assert "ended at step 128" in printed.err
    assert printed.out.count("Try: omega eval") == 2
    assert runs.resume(folder, "steps=512", "learning_rate=1e30") == 2
    assert "diverged" in capsys.readouterr().err
    assert before == ((folder / "config.yaml").read_text(), runs.contents(folder))


def test_alphazero_from_a_ppo_config_resumes(tmp_path):
    changes = "algorithm=alphazero", "steps=1", "alphazero={boards: [{games: 2}], simulations: 2}"
    assert main([*runs.arguments(tmp_path / "run", "ppo", *changes), "--workers=1"]) == 0
    assert runs.resume(tmp_path / "run", "steps=40") == 0


def test_an_opponent_that_forfeits_is_not_counted_as_beaten(tmp_path, capsys):
    opponents = "evaluation.opponents=[random, 'python:math:sqrt']"
    folder = runs.train(tmp_path / "run", "ppo", "steps=1", opponents)
    assert "out of the evaluation" in capsys.readouterr().err
    assert [key for key in table(folder)[0] if key.startswith("wins/")] == ["wins/random"]


def test_without_out_a_run_gets_a_folder_of_its_own(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command, config, *_ = runs.arguments(tmp_path / "mine", "ppo")
    for _ in range(2):
        assert main([command, config, "--set", "steps=1"]) == 0
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == ["mine", "mine-2"]
    capsys.readouterr()
    assert "several runs" in refusal(capsys, command, config, "--resume")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["quikstart"], "did you mean 'quickstart'"),
        (["missing.yaml"], "no config file"),
        (["quickstart", "--set", "steps"], "key=value"),
        (["quickstart", "--set", "evaluation.opponents=[gredy]"], "did you mean 'greedy'"),
        (["quickstart", "--set", "ppo.curriculum=[{opponents: {randm: 1}}]"], "'random'"),
        (["quickstart", "--set", "device=abacus"], "not available"),
        (["quickstart", "--set", "device=meta"], "not available"),
        (["quickstart", "--init", "nowhere"], "no checkpoint at nowhere"),
        (["quickstart", "--resume"], "no run to resume"),
        (["quickstart", "--set", "alphazero.simulations=5"], "while algorithm is ppo"),
        (["quickstart", "--ray"], "AlphaZero's self-play"),
    ],
)
def test_bad_input_is_refused_before_a_folder_is_made(words, message, tmp_path, capsys):
    assert message in refusal(capsys, "train", "--out", tmp_path / "run", *words)
    assert not list(tmp_path.iterdir())


def test_without_torch_the_command_says_how_to_get_it():
    script = "import sys; sys.modules['torch'] = None; from omega_env.cli import main; "
    script += "sys.exit(main(['train']) or main(['train', 'quickstart']))"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, "strong" in done.stdout) == (2, True)
    assert "pip install '.[train]'" in done.stderr


def test_init_takes_an_experts_name(tmp_path):
    run = runs.run(tmp_path / "run", "selfplay", init="expert-v1", learning_rate=0, steps=1)
    position = Position.from_moves(run.game, [0, 5])
    policies = (agent.analyse(position).policy for agent in (run.agent(), make_agent("expert-v1")))
    np.testing.assert_allclose(*policies, atol=1e-6)
