import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # this file imports onnxruntime before the package does

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import omega_env
import omega_training.pretrained
from omega_env import InputError, Position, make_agent, make_game
from omega_env.agents.onnx import OnnxPredictor
from omega_env.cli import main
from omega_training.models.checkpoint import BEST, Checkpoint, load_predictor, save_checkpoint
from omega_training.models.export import to_onnx
from omega_training.models.model import Model, make_blueprint
from tests.training import own, runs  # noqa: F401 - it registers its networks

# Written by the first release. Never replace it: add another beside it.
SAMPLE = Path(__file__).with_name("samples") / "format-1.onnx"


def save_run(folder, game):
    torch.manual_seed(0)
    model = runs.board_model(game, channels=4, blocks=2)
    with torch.no_grad():
        for weights in model.network.parameters():  # or biases of 0 would hide a fault
            weights += torch.randn_like(weights) / 4
    folder.mkdir()
    save_checkpoint(folder / BEST, Checkpoint(game, model.network, blueprint=model.blueprint))
    return folder


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save_run(Path("run.1"), make_game("omega", size=3))


def mid_game(game, games):
    batch = omega_env.make_batch(game, games, features=True)
    rng, step = np.random.default_rng(0), batch.reset(seed=0)
    for _ in range(7):
        step = batch.step((step.action_mask + rng.random(step.action_mask.shape)).argmax(axis=1))
    return step.observation, step.action_mask


def refusal(capfd, *arguments):
    assert main([*map(str, arguments)]) == 2
    [line] = [line for line in capfd.readouterr().err.splitlines() if "Compiling" not in line]
    return line


@pytest.mark.parametrize(
    ("trained", "flags", "exported"),
    [
        ({"size": 3}, "--size 4 --pie-rule", make_game("omega", size=4, pie_rule=True)),
        pytest.param(
            {"size": 3, "players": 3},
            "",
            make_game("omega", size=3, players=3),
            marks=pytest.mark.slow,
        ),
        pytest.param(
            {"max_turns": 99}, "", make_game("oomw", max_turns=99), marks=pytest.mark.slow
        ),
    ],
    ids=["another board", "three players", "oomw"],
)
def test_it_matches_torch_at_any_batch_size(tmp_path, trained, flags, exported):
    run, out = save_run(tmp_path / "run", make_game(exported.name, **trained)), tmp_path / "a.onnx"
    assert main(["export", str(run), "--out", str(out), *flags.split()]) == 0
    onnx.checker.check_model(out, full_check=True)
    assert OnnxPredictor(out).home_game == exported
    assert b"network.py" not in out.read_bytes()

    session, in_torch = onnxruntime.InferenceSession(out), load_predictor(run)
    for games in (1, 2, 37):
        planes, masks = mid_game(exported, games)
        logits, shares = session.run(None, {"observation": planes, "action_mask": masks})
        true_logits, true_shares = in_torch.predict(exported, planes, masks)
        assert not masks.all()
        np.testing.assert_allclose(logits, np.where(masks, true_logits, -1e9), 1e-4, 1e-4)
        np.testing.assert_allclose(shares, true_shares, atol=1e-4)


def test_it_replaces_a_file_only_when_told_to(run, capfd):
    out = Path("run.1.onnx")
    out.write_text("precious")
    assert "run.1.onnx already exists" in refusal(capfd, "export", run)
    assert out.read_text() == "precious"
    assert main(["export", str(run), "--overwrite"]) == 0
    assert capfd.readouterr().out.startswith("Wrote run.1.onnx for Omega(size=3")

    position = Position.from_moves(make_game("omega", size=3), [0, 5, 9])
    ours, theirs = (make_agent(agent).analyse(position) for agent in (out, run))
    np.testing.assert_allclose(ours.policy, theirs.policy, atol=1e-5)


@pytest.mark.slow
def test_pretrained_is_exported_for_the_game_that_the_flags_name(run, monkeypatch):
    asked = []

    def weights_for(game):
        asked.append(game)
        return run / BEST

    monkeypatch.setattr(omega_training.pretrained, "pretrained_file", weights_for)
    assert main(["export", "pretrained", "--size", "2", "--out", "new/small.onnx"]) == 0
    assert asked == [make_agent("new/small.onnx").home_game] == [make_game("omega", size=2)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing", "no checkpoint at missing"),
        (". --out a.onnx", "is not a run folder"),
        ("pretrained:32", "export pretrained, and play the file as FILE.onnx:32"),
        ("run.1 --out a.bin", "must end in .onnx"),
        ("run.1 --out run.1", "is a folder"),
        ("run.1 --game oomw", "is for Omega with 2 players, not Oomw"),
        (f"run.1/{BEST} --players 3", "not Omega with 3"),
    ],
)
def test_bad_arguments_get_one_line(run, capfd, arguments, cause):
    assert cause in refusal(capfd, "export", *arguments.split())
    assert list(Path().iterdir()) == [run]


def test_format_1_still_opens_and_gives_its_old_answers():
    agent = make_agent(SAMPLE)
    assert agent.home_game == make_game("omega", size=2)
    analysis = agent.analyse(Position.from_moves(agent.home_game, [0, 3]))
    np.testing.assert_allclose(analysis.policy, [0, 0.228, 0.338, 0, 0.1, 0.053, 0.281], atol=1e-3)
    np.testing.assert_allclose(analysis.shares, [0.819, 0.181], atol=1e-3)


def test_it_plays_where_torch_cannot_be_imported():
    script = (
        "import sys\n"
        "sys.modules.update(torch=None, onnx=None, safetensors=None)\n"
        "import omega_env\n"
        "plain, searching = (omega_env.make_agent(sys.argv[1] + n) for n in ('', ':8'))\n"
        "position = omega_env.Position(plain.home_game)\n"
        "while not position.is_over:\n"
        "    position.play((plain, searching)[position.player].act(position))\n"
        "print((position.board > 0).sum())\n"
    )
    played = subprocess.run([sys.executable, "-c", script, SAMPLE], capture_output=True, text=True)
    assert played.stdout == "4\n", played.stderr


@pytest.mark.slow
@pytest.mark.parametrize("module", ["omega_env.agents.onnx", "omega_training.models.export"])
def test_telemetry_is_off_before_onnxruntime_loads(module):
    script = (
        "import os, sys\n"
        "del os.environ['ORT_DISABLE_TELEMETRY']\n"
        "def stop_at_onnxruntime(event, details):\n"
        "    if event == 'import' and details[0] == 'onnxruntime':\n"
        "        print(os.environ.get('ORT_DISABLE_TELEMETRY'), flush=True)\n"
        "        os._exit(0)\n"
        "sys.addaudithook(stop_at_onnxruntime)\n"
        f"import {module}\n"
    )
    stopped = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert stopped.stdout == "1\n", stopped.stderr


def test_help_imports_nothing_heavy():
    script = (
        "import sys\n"
        "sys.modules.update(torch=None, onnx=None, onnxruntime=None)\n"
        "from omega_env.cli import main\n"
        "main(['export', '--help'])\n"
    )
    helped = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "--overwrite" in helped.stdout, helped.stderr


def test_a_pickled_agent_needs_no_file(tmp_path):
    path = tmp_path / "copy.onnx"
    path.write_bytes(SAMPLE.read_bytes())
    agent = make_agent(path)
    pickled = pickle.dumps(agent)
    path.unlink()
    position = Position(agent.home_game)
    assert np.array_equal(
        pickle.loads(pickled).analyse(position).policy, agent.analyse(position).policy
    )


@pytest.mark.parametrize("options", [{"size": 3}, {"size": 2, "pie_rule": True}])
def test_another_board_is_refused(options):
    with pytest.raises(InputError, match=r"was exported for Omega\(size=2.*--size"):
        make_agent(SAMPLE).act(Position(make_game("omega", **options)))


def described(**changes):
    model = onnx.load(SAMPLE)
    [entry] = model.metadata_props
    entry.value = json.dumps(json.loads(entry.value) | changes)
    return model.SerializeToString()


def foreign():
    model = onnx.load(SAMPLE)
    model.ClearField("metadata_props")
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("make_contents", "cause"),
    [
        (lambda: b"", "is damaged, or is not an ONNX file"),
        (lambda: b"some text\n", "is damaged, or is not an ONNX file"),
        (lambda: SAMPLE.read_bytes()[:2000], "is damaged, or is not an ONNX file"),
        (foreign, "it was not written by omega export"),
        (lambda: described(format=3), "it has format 3, .* upgrade omega-env"),
        (lambda: described(game_version=1), "no version 1"),
        (lambda: described(game="chess"), "unknown game 'chess'"),
        (lambda: described(options=None), "is damaged"),
        (lambda: described(options={"size": 3}), "is damaged"),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, capfd, make_contents, cause):
    path = tmp_path / "bad.onnx"
    path.write_bytes(make_contents())
    with pytest.raises(InputError, match=cause) as raised:
        make_agent(path)
    assert str(path) in str(raised.value)
    assert "\n" not in str(raised.value)
    assert capfd.readouterr() == ("", "")


def test_a_network_that_torch_cannot_trace_gets_one_line(capfd):
    game = make_game("omega", size=2)
    model = Model.build(game, make_blueprint("faulty", {"fault": "branches on data"}, None))
    with pytest.raises(InputError, match="torch cannot export the network 'faulty'") as raised:
        to_onnx(model, game)
    assert "\n" not in str(raised.value)
    assert capfd.readouterr() == ("", "")


def test_a_folder_is_no_file(tmp_path):
    with pytest.raises(InputError, match="cannot read"):
        OnnxPredictor(tmp_path)


def test_a_bare_network_is_refused_with_what_to_pass(tmp_path):
    model = runs.board_model(make_game("omega", size=2))
    with pytest.raises(InputError, match=r"bare BoardNetwork.*run\.model"):
        to_onnx(model.network, model.game)
    with pytest.raises(InputError, match=r"run\.model\.blueprint"):
        save_checkpoint(tmp_path / BEST, Checkpoint(model.game, model.network))
