"""A run keeps its best weights and all that it needs, and imports nothing on a file's word."""

import csv
import shlex
import shutil
import sys

import pytest
import torch

import omega_training
from omega_env import InputError, make_game
from omega_env.arena import play_match
from omega_env.ladder import build_ladder
from omega_env.networks.stored import read_stored, write_stored
from omega_training.runs.evaluation import _clear_lead
from tests.cli.commands import output, refusal
from tests.training import runs
from tests.training.test_logging import calling

FROM_EXPERT = {"init": "expert", "learning_rate": 0, "network": None, "evaluation__every": 128}


@torch.no_grad()
def add_noise(run, size):
    noise = torch.Generator().manual_seed(0)
    for weights in run.model.network.parameters():
        weights += size * weights.std() * torch.randn(weights.shape, generator=noise)


def test_the_best_has_the_highest_rating_of_a_run_that_slowly_gets_worse(tmp_path):
    drift = calling("on_iteration", lambda run, _: add_noise(run, 0.05))
    settings = FROM_EXPERT | {"game__size": 5, "evaluation__games": 24, "steps": 768}
    run = runs.run(tmp_path, "selfplay", [drift], **settings)
    ratings = [row["rating"] for row in run.history]
    assert run.best["rating"] == max(ratings) > ratings[-1]


def test_the_best_file_holds_the_weights_that_were_measured(tmp_path):
    measured = []

    def spoil(run, figures):
        measured.append(run.model.network.stem.tolist())
        add_noise(run, 3)

    run = runs.run(tmp_path, "selfplay", [calling("on_iteration", spoil)], steps=128)
    omega_training.train(run, resume=True)
    assert [read_stored(run.folder.best).weights["stem"].tolist()] == measured


@pytest.mark.parametrize("test", [{}, {"evaluation.opponents": ["greedy"]}], ids=str)
def test_without_a_ladder_ruined_weights_do_not_replace_the_best(test, tmp_path):
    settings = FROM_EXPERT | {"game__size": 4, "evaluation__games": 20, "steps": 128}
    run = runs.run(tmp_path, "selfplay", **settings)
    before = run.folder.best.read_bytes()
    spoil = calling("on_start", lambda run: add_noise(run, 2))
    run = omega_training.train(run, resume=True, overrides={"steps": 256} | test, callbacks=[spoil])
    assert run.folder.best.read_bytes() == before
    assert run.best["steps"] == 128
    assert f"wins/{run.config.evaluation.opponents[0]}" in run.best


def test_where_both_beat_every_opponent_a_match_finds_the_better(tmp_path):
    saved = {}

    def weaken(run):
        saved.update({key: part.clone() for key, part in run.model.network.state_dict().items()})
        add_noise(run, 0.3)

    callbacks = [
        calling("on_start", weaken),
        calling("on_iteration", lambda run, _: run.model.network.load_state_dict(saved) and None),
    ]
    settings = FROM_EXPERT | {"game__size": 5, "evaluation__games": 40, "evaluation__ladder": None}
    run = runs.run(tmp_path, "selfplay", callbacks, **settings, steps=384)
    assert [row["wins/random"] for row in run.history] == [1, 1, 1]
    assert run.best["steps"] == 256  # the same weights again are no better


def test_a_score_tells_only_beyond_chance():
    def scoring(wins):
        return {"wins/a": wins, "draws/a": 0.0}

    assert _clear_lead(scoring(0.99), scoring(1.0), 100) == 0
    assert _clear_lead(scoring(0.8), scoring(1.0), 100) == pytest.approx(-0.2)


def test_a_run_goes_on_with_its_own_copies_from_any_folder(tmp_path, monkeypatch, capsys):
    (work := tmp_path / "work").mkdir()
    monkeypatch.chdir(work)
    runs.run("rival", "selfplay", steps=1)
    build_ladder(make_game(size=3), ["./rival"], "mine", games=8, fill=False).save("mine.json")
    given = "evaluation.ladder=mine.json", "evaluation.opponents=['rival:2']"
    rivals = "selfplay.curriculum=[{opponents: {self: 1, rival: 1}}]"
    whole = runs.train(tmp_path / "whole", "selfplay", *given, rivals)
    runs.train(tmp_path / "run", "selfplay", *given, rivals, "steps=256")
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(work)
    (tmp_path / "run").rename("moved")

    capsys.readouterr()
    hint = output(capsys, "train", "moved", "--resume", "--set", "steps=512").split("Try: ")[1]
    assert runs.contents(tmp_path / "moved") == runs.contents(whole)
    assert {"rating", "wins/rival:2"} <= omega_training.open_run("moved").history[-1].keys()
    assert " on mine" in output(capsys, *shlex.split(hint)[1:], "--games", 4, "--workers", 1)
    assert play_match(make_game(size=3), "./moved", "random", 2).games == 2


@pytest.mark.parametrize("key", ["evaluation", "curriculum"])
def test_a_name_in_a_file_imports_nothing_unless_the_user_asks(key, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / f"{key}_agent.py").write_text("act = lambda position: position.legal_actions()[0]")
    name = f"python:{key}_agent:act"
    given = {
        "evaluation": {"evaluation__opponents": [name]},
        "curriculum": {"selfplay__curriculum": [{"opponents": {name: 1}}]},
    }
    run = runs.run("theirs", "selfplay", steps=1, **given[key])
    del sys.modules[f"{key}_agent"]
    capsys.readouterr()

    for words in (["theirs", "--resume"], [run.folder.config]):
        assert f"--import {key}_agent" in refusal(capsys, "train", *words)
    with pytest.raises(InputError, match="can run any code"):
        omega_training.train({"extends": run.folder.config})
    assert omega_training.open_run("theirs").steps == 128
    assert f"{key}_agent" not in sys.modules
    __import__(f"{key}_agent")
    assert omega_training.train("theirs", resume=True, overrides={"steps": 256}).steps == 256


def test_a_runs_version_of_expert_cannot_name_code(tmp_path):
    run = runs.run(tmp_path, "selfplay", steps=1, evaluation__opponents=["expert"])
    stored = read_stored(run.folder.latest, notes=True, state=True)
    stored.notes["expert"] = "python:theirs:agent"
    write_stored(run.folder.latest, stored)
    with pytest.raises(InputError, match="unknown version of expert"):
        omega_training.train(run, resume=True)


def test_a_figure_of_an_evaluation_reaches_later_callbacks_and_stays_text(tmp_path):
    seen = {}
    callbacks = [
        calling("on_evaluation", lambda run, _: run.log({"=1+1": 2})),
        calling("on_iteration", lambda run, figures: seen.update(figures)),
    ]
    run = runs.run(tmp_path, "selfplay", callbacks, steps=128)
    assert seen["=1+1"] == 2
    with run.folder.table.open() as file:
        assert next(csv.DictReader(file))["'=1+1"] == "2.0"
