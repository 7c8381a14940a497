import dataclasses
import json
import os
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import omega_training
from omega_env import InputError, Position, make_agent, make_game
from omega_env.networks.stored import read_stored, write_stored
from omega_env.render import to_text
from omega_training.models import checkpoint as checkpoints
from omega_training.models.checkpoint import load_checkpoint, save_checkpoint
from tests.cli.commands import refusal
from tests.training import runs

SAMPLES = Path(__file__).with_name("samples")
SAMPLE = SAMPLES / "run-1-ppo" / "best.safetensors"


@pytest.mark.parametrize("name", ["ppo", "alphazero", "oomw"])
def test_a_run_folder_of_format_1_plays_as_it_did_and_resumes(name, tmp_path):
    folder = shutil.copytree(SAMPLES / f"run-1-{name}", tmp_path / "run")
    agent = make_agent(folder)
    rolls = [6, 1, 4] if agent.home_game.faces else []
    position = Position.from_moves(agent.home_game, "a1 c3 e5", rolls)
    expected = json.loads((SAMPLES / "run-1-policies.json").read_text())[name]
    assert agent.analyse(position).policy == pytest.approx(expected, abs=1e-5)
    assert runs.resume(folder, "steps=768") == 0
    history = load_checkpoint(folder / "latest.safetensors").notes["history"]
    assert [row["steps"] for row in history] == [128, 256, 384, 512, 640, 768]


@pytest.mark.parametrize(("name", "key"), [("alphazero", "replay/0/rows"), ("oomw", "games/rows")])
def test_stored_rows_of_format_1_are_still_the_positions_that_they_were(name, key):
    latest = load_checkpoint(SAMPLES / f"run-1-{name}" / "latest.safetensors", with_state=True)
    shown = [to_text(Position(latest.game, row).scene()) for row in latest.state[key].numpy()[:4]]
    assert shown == json.loads((SAMPLES / "run-1-positions.json").read_text())[name]


def flip_last_byte(data):
    return data[:-1] + bytes([data[-1] ^ 1])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (flip_last_byte, "checksum"),
        (lambda data: data.replace(b'channels\\": 4', b'channels\\": 5'), "damaged"),
        (lambda data: data.replace(b'format\\": 1', b'format\\": 3'), "upgrade omega-env"),
        (lambda data: data.replace(b'version\\": 0', b'version\\": 7'), "no version 7"),
        (lambda data: pickle.dumps({"weights": 1}), "not a checkpoint"),
        (lambda data: safetensors.torch.save({"w": torch.ones(1)}), "not written by omega train"),
    ],
)
def test_a_damaged_checkpoint_gets_one_line(damage, message, tmp_path, capsys):
    path = tmp_path / "agent.safetensors"
    path.write_bytes(damage(SAMPLE.read_bytes()))
    line = refusal(capsys, "eval", path, "random", "--workers", 1)
    assert message in line
    assert str(path) in line


@pytest.mark.parametrize("other", [make_game("oomw"), make_game("omega", players=3)])
def test_a_checkpoint_refuses_another_game_or_number_of_players(other):
    with pytest.raises(InputError, match="is for Omega with 2 players, not"):
        make_agent(SAMPLE).check(other)


def test_a_checkpoint_plays_other_sizes_and_with_search():
    position = Position.from_moves(make_game("omega", size=7), [0, 1, 2])
    for name in (SAMPLE, f"{SAMPLE}:8", f"{SAMPLE.parent}:8"):
        assert make_agent(name, 0).act(position) in position.legal_actions()


def test_a_kill_during_a_save_leaves_the_previous_checkpoint_whole(tmp_path, monkeypatch):
    path = Path(shutil.copy(SAMPLE, tmp_path))
    newer = load_checkpoint(path)
    newer.steps += 1

    def die(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", die)
    with pytest.raises(KeyboardInterrupt):
        save_checkpoint(path, newer)
    assert runs.files_in(tmp_path) == {path: SAMPLE.read_bytes()}


def test_a_checkpoint_is_tensors_and_json_with_a_version():
    with safetensors.safe_open(SAMPLE, "pt") as file:
        assert json.loads(file.metadata()["omega-env"])["format"] <= checkpoints.FORMAT_VERSION
        assert "network/stem.kernel" in file.keys()  # noqa: SIM118


def test_a_path_may_start_at_the_home_folder(monkeypatch):
    monkeypatch.setenv("HOME", str(SAMPLES))
    assert load_checkpoint(Path("~/run-1-ppo")).steps == load_checkpoint(SAMPLE).steps


def same(one, other):
    def plain(stored):
        arrays = {**stored.weights, **stored.state}.items()
        contents = {name: (array.dtype, array.shape, array.tobytes()) for name, array in arrays}
        return stored.game, stored.blueprint, stored.steps, stored.notes, contents

    return plain(one) == plain(other)


def test_no_flipped_bit_loads_as_something_else(tmp_path):
    path = tmp_path / "agent.safetensors"
    write_stored(path, read_stored(SAMPLE.with_name("latest.safetensors"), notes=True, state=True))
    data, whole = path.read_bytes(), read_stored(path, notes=True, state=True)
    rng, refused = np.random.default_rng(0), 0
    description = data.index(b"omega-env"), data.index(b"checksums")
    for start, end in [description, (0, data.rindex(b"data_offsets")), (0, len(data))] * 100:
        damaged = bytearray(data)
        damaged[rng.integers(start, end)] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            assert same(read_stored(path, notes=True, state=True), whole)
        except InputError:
            refused += 1
    assert refused > 290


def test_the_header_does_not_grow_with_the_history(tmp_path):
    stored, path = read_stored(SAMPLE), tmp_path / "agent.safetensors"
    stored.notes = {"history": [{"steps": step} for step in range(20_000)]}
    write_stored(path, stored)
    assert int.from_bytes(path.read_bytes()[:8], "little") < 5000
    assert load_checkpoint(path).notes == stored.notes


def test_a_description_allocates_nothing_and_imports_nothing(tmp_path):
    stored, path = read_stored(SAMPLE), tmp_path / "agent.safetensors"
    for change, message in [
        ({"options": {"channels": 1024, "blocks": 64}}, "do not fit the network 'board'"),
        ({"name": "this"}, "unknown network 'this'.*--import"),
        ({"planes": "this"}, "unknown set of planes 'this'.*--import"),
    ]:
        blueprint = stored.blueprint._replace(**change)
        write_stored(path, dataclasses.replace(stored, blueprint=blueprint))
        with pytest.raises(InputError, match=message):
            load_checkpoint(path)
    assert "this" not in sys.modules


def test_files_of_format_2_play_as_they_did_and_resume(tmp_path):
    folder = shutil.copytree(SAMPLES / "run-2-ppo", tmp_path / "run")
    position = Position.from_moves(make_game("omega", size=3), "a1 c3 e5")
    expected = json.loads((SAMPLES / "run-2-policy.json").read_text())
    for path in (folder, SAMPLES / "format-2.onnx"):
        assert make_agent(path).analyse(position).policy == pytest.approx(expected, abs=1e-5)
    run = omega_training.train(folder, resume=True, overrides={"steps": 640})
    assert [row["steps"] for row in run.history] == [128, 256, 384, 512, 640]
    assert (run.config.planes, list(run.snapshots)) == ("plain", [512])


@pytest.mark.parametrize(
    "change", [{"options": {}}, {"options": {"wide": 4}}, {"name": "graph"}, {"planes": "plain"}]
)
def test_a_file_that_would_not_open_is_not_saved_over_one_that_does(change, tmp_path):
    path, checkpoint = tmp_path / "mine.safetensors", load_checkpoint(SAMPLE)
    save_checkpoint(str(path), dataclasses.replace(checkpoint, steps=np.int64(7)))
    good = path.read_bytes()
    checkpoint.blueprint = checkpoint.blueprint._replace(**change)
    with pytest.raises(InputError, match="cannot save checkpoint"):
        save_checkpoint(path, checkpoint)
    assert runs.files_in(tmp_path) == {path: good}
    assert load_checkpoint(str(path)).steps == 7


@pytest.mark.parametrize("name", ["run-1-ppo", "run-2-ppo", "run-2-selfplay"])
def test_a_models_agent_keeps_the_weights_of_the_moment(name):
    model = load_checkpoint(SAMPLES / name).model
    agent, position = model.agent(), Position(model.game).play(3)
    before = agent.analyse(position).policy
    with torch.no_grad():
        for weights in model.network.parameters():
            weights += torch.randn_like(weights) / 4
    np.testing.assert_array_equal(agent.analyse(position).policy, before)
    assert not np.allclose(model.agent().analyse(position).policy, before)


@pytest.mark.slow
def test_a_checkpoint_takes_the_types_that_people_hold(tmp_path):
    loaded, path = load_checkpoint(SAMPLE), tmp_path / "new" / "mine.safetensors"
    save_checkpoint(path, loaded.model.for_game("omega").place("cpu", torch.float32))
    assert load_checkpoint(path).game == make_game("omega")

    notes, state = {"loss": np.float32(0.5), "wins": torch.ones(2)}, {"counts": np.arange(2)}
    compiled = torch.compile(loaded.network)
    save_checkpoint(
        path, checkpoints.Checkpoint("omega", compiled, 0, notes, state, loaded.blueprint)
    )
    again = load_checkpoint(path, with_state=True)
    assert (again.notes, again.state["counts"].tolist()) == ({"loss": 0.5, "wins": [1, 1]}, [0, 1])
    torch.testing.assert_close(again.network.state_dict(), loaded.network.state_dict())
    with pytest.raises(InputError, match="notes must be plain values"):
        save_checkpoint(path, dataclasses.replace(loaded, notes={"where": tmp_path}))
