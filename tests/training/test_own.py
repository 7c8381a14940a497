"""A user's own network, planes, reward and algorithm, through every use of a run."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import torch

import omega_training
from omega_env import InputError, Position, make_agent, make_game
from omega_env.arena import play_match
from omega_env.cli import main
from omega_training.config import load_config, make_config
from omega_training.models.model import Model, make_blueprint
from tests.snippets import ROOT
from tests.training import own, runs

ONE_BOARD = {"alphazero": {"alphazero__boards": [{"games": 6}]}, "ppo": {}, "selfplay": {}}


@pytest.mark.parametrize(
    ("algorithm", "optimiser"), [("ppo", "muon"), ("alphazero", "adamw"), ("selfplay", "muon")]
)
def test_a_network_trains_and_resumes_exactly(algorithm, optimiser, tmp_path):
    options = {"network__name": "dense", "optimiser": optimiser, **ONE_BOARD[algorithm]}
    whole = runs.run(tmp_path / "whole", algorithm, **options)
    broken = runs.run(tmp_path / "broken", algorithm, steps=200, **options)
    assert runs.contents(broken.path) != runs.contents(whole.path)
    omega_training.train(broken, resume=True, overrides={"steps": 512}, workers=1)
    assert runs.contents(broken.path) == runs.contents(whole.path)
    assert whole.config.in_use()["network"] == {"name": "dense", "options": {"width": 16}}
    assert not play_match(whole.game, whole.agent(simulations=4), "random", 2).forfeits


def test_own_planes_and_reward_reach_the_learner_the_agent_and_the_export(tmp_path):
    options = {"network__name": "by-cell", "planes": "training-filled", "steps": 256}
    run = runs.run(tmp_path / "run", ppo__reward="training-margin", **options)
    usual = runs.run(tmp_path / "usual", **options)
    assert runs.contents(run.path) != runs.contents(usual.path)
    assert run.model.network.body.in_channels == 9

    assert main(["export", str(run.path), "--size", "4", "--out", str(tmp_path / "a.onnx")]) == 0
    position = Position.from_moves(make_game("omega", size=4), [0, 5, 9])
    exported, stored = (make_agent(p).analyse(position) for p in (tmp_path / "a.onnx", run.path))
    np.testing.assert_allclose(np.concatenate(exported), np.concatenate(stored), atol=1e-5)


def test_the_board_network_trains_without_feature_planes(tmp_path):
    run = runs.run(tmp_path / "run", planes="plain", steps=128)
    assert run.model.network.stem.kernel.shape[1] == 3 * 3 * 8
    assert not play_match(make_game("omega", size=4), run.agent(), "random", 2).forfeits
    with pytest.raises(InputError, match='cannot change planes from "plain" to "features"'):
        omega_training.train(run, resume=True, overrides={"planes": "features"})


def test_boards_share_the_parameters_where_their_shapes_allow():
    small, large = make_game("omega", size=2), make_game("omega", size=4)
    model = Model.build(small, make_blueprint("by-cell", {}, None))
    with torch.inference_mode():  # as when an agent is the first to meet the board
        other = model.for_game(large)
    other(torch.ones(1, 7, 7, 16)).logits.sum().backward()
    assert model.network.body.weight.grad.any()
    with pytest.raises(InputError, match="shapes of its weights depend on the board"):
        Model.build(small, make_blueprint("dense", {}, None)).agent().check(large)


@pytest.mark.parametrize("algorithm", ["alphazero", "selfplay"])
def test_outputs_that_fit_only_the_first_board_are_refused(algorithm, tmp_path):
    boards = {f"{algorithm}__boards": [{"games": 4}, {"games": 4, "options": {"pie_rule": True}}]}
    with pytest.raises(InputError, match=r"logits of \(\d+, 19\); they must be .* 20\) .*pie_rule"):
        runs.run(tmp_path / "run", algorithm, network={"name": "by-cell"}, **boards)


def test_ppo_teaches_a_plain_network_who_wins_and_leaves_its_policy():
    from omega_training.algorithms.ppo.learner import fit_win_head
    from omega_training.models.optimiser import Optimiser

    torch.manual_seed(0)
    model = Model.build(make_game("omega", size=2), make_blueprint("by-cell", {}, "plain"))
    optimiser, start = Optimiser(model.network, 0), Position(model.game)
    optimiser.set_learning_rate(0.01)
    before = model.agent().analyse(start)
    for seed in range(8):
        fit_win_head(model, optimiser, seed)
    after = model.agent().analyse(start)
    first_wins = np.mean([_random_game(start, seed).winner == 0 for seed in range(300)])
    assert abs(after.shares[0] - first_wins) < 0.1 < abs(before.shares[0] - first_wins)
    np.testing.assert_allclose(after.policy, before.policy, atol=0.02)


def _random_game(start, seed):
    position, agent = start.copy(), make_agent("random", seed)
    while not position.is_over:
        position.play(agent.act(position))
    return position


def test_an_algorithm_has_its_section_and_resumes(tmp_path):
    config = {"algorithm": "drift", "game": {"size": 2}, "steps": 200, "drift": {"stride": 0.02}}
    config["evaluation"] = {"games": 2, "opponents": ["random"]}
    run = omega_training.train(config, tmp_path / "run")
    assert load_config(run.folder.config).drift == own.Drift(stride=0.02)
    assert (
        main(["train", str(run.path), "--resume", "--set", "steps=300", "drift.stride=0.01"]) == 0
    )
    assert [row["iterations"] for row in omega_training.open_run(run).history] == [1, 2, 3]
    [change] = json.loads(run.folder.summary.read_text())["changes"]
    assert change["drift.stride"] == {"from": 0.02, "to": 0.01}
    with pytest.raises(InputError, match=r"did you mean 'drift\.stride'"):
        make_config(config, {"drift.strid": 1})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"network__name": "dence"}, "did you mean 'dense'.*--import"),
        ({"network__name": "dense", "network__options": {"widht": 1}}, "did you mean 'width'"),
        ({"network__name": "dense", "network__width": 1}, "mean 'network.options.width'"),
        ({"network__name": "dense", "network__options": {"width": "x"}}, "cannot build"),
        ({"network__name": "dense", "network__options": {"width": len}}, "only numbers"),
        ({"network__name": "dense", "network__channels": 8}, "no effect on the network"),
        ({"network__options": {"width": 8}}, "set network.name"),
        ({"planes": "plane"}, "did you mean 'plain'"),
        ({"ppo__reward": "training-nan"}, "training-nan.*NaN"),
        ({"algorithm": "drif"}, "did you mean 'drift'"),
        *(
            ({"network": {"name": "faulty", "options": {"fault": fault}}}, message)
            for fault, message in {
                "short": r"logits of \(5, 18\); they must be .* \(5, 19\)",
                "one value": r"values of \(5,\); they must be .* \(5, 2\)",
                "no values": r"logits of \(19,\)",
                "nan": "NaN",
                "nan wins": "NaN or infinity before any training",
                "no win head": "needs a submodule win_head",
                "channels first": r"fails on planes \(N, H, W, C\)",
            }.items()
        ),
    ],
)
def test_bad_input_gets_one_line_before_anything_is_written(overrides, message, tmp_path):
    with pytest.raises(InputError, match=message) as raised:
        omega_training.train(
            runs.SETTINGS["ppo"],
            tmp_path / "run",
            overrides={key.replace("__", "."): value for key, value in overrides.items()},
        )
    assert "\n" not in str(raised.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("register", "message"),
    [
        (lambda: omega_training.register_network("dense", torch.nn.Linear), "already registered"),
        (lambda: omega_training.register_network("x", torch.nn.ReLU()), "subclass of torch"),
        (lambda: omega_training.register_algorithm("ppo", own.Drifting), "already registered"),
        (lambda: omega_training.register_algorithm("seed", own.Drifting), "another name"),
        (lambda: omega_training.register_algorithm("x", omega_training.Learner), "iterate"),
        (lambda: omega_training.register_algorithm("x", own.Drifting, dict), "Section"),
    ],
)
def test_a_bad_registration_is_refused(register, message):
    with pytest.raises(InputError, match=message):
        register()


@pytest.mark.slow
def test_workers_and_new_processes_know_a_network_only_by_its_import(tmp_path):
    options = {"network.name": "by-cell", "steps": 256}
    one = runs.run(tmp_path / "one", "alphazero", network__name="by-cell", steps=256)
    two = omega_training.train(
        runs.SETTINGS["alphazero"], tmp_path / "two", overrides=options, workers=2
    )
    assert runs.contents(one.path) == runs.contents(two.path)

    command = [sys.executable, "-m", "omega_env", "eval", one, "random", "--games=4", "--workers=2"]
    refused = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert refused.returncode == 2
    assert "unknown network 'by-cell'" in refused.stderr
    subprocess.run([*command, "--import", own.__name__], check=True, cwd=ROOT)


@pytest.mark.slow
def test_the_example_beats_random_with_both_algorithms(tmp_path):
    example = ROOT / "examples" / "own_network.py"
    assert len(example.read_text().splitlines()) < 60
    done = subprocess.run([sys.executable, example], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    wins = [int(count) for count in re.findall(r"^all +(\d+)", done.stdout, re.MULTILINE)]
    assert len(wins) == 2 and min(wins) >= 360, done.stdout
