import contextlib
import csv
import dataclasses
import io
import json
import re
import shutil

import numpy as np
import pandas
import pytest

from omega_env import InputError, make_game
from omega_env.analysis import compare_scores
from omega_env.arena import Estimate, play_match
from omega_env.ladder import build_ladder
from omega_env.ladder import rate as rate_on
from omega_training import open_run, train
from omega_training.experiments import (
    compare,
    comparison_csv,
    comparison_report,
    train_seeds,
)
from tests.cli.commands import output, refusal
from tests.experiments.tiny import TINY


@pytest.fixture(scope="module")
def compared(trained):
    return compare({"a": trained / "a", "b": trained / "b"}, games=20)


@pytest.fixture
def copy(trained, tmp_path):
    return shutil.copytree(trained / "a", tmp_path / "a")


def edit_config(run, old, new):
    text = (run / "config.yaml").read_text()
    assert old in text
    (run / "config.yaml").write_text(text.replace(old, new))


@pytest.mark.parametrize(("weights", "donor"), [("last", "latest"), ("best", "best")])
def test_a_score_is_what_the_chosen_weights_win_in_fresh_games(trained, copy, weights, donor):
    shutil.copy(trained / "b" / "seed-0" / "best.safetensors", copy / "seed-1")
    run = open_run(copy / "seed-1")
    found = compare([run], "greedy", games=60, seed=1000, weights=weights)
    expected = play_match(run.game, run.agent(donor), "greedy", 60, seed=1001)
    assert found.settings[str(run.path)].scores == (expected.win_rate,)
    assert f"{weights} weights" in comparison_report(found).method
    assert found.curve_opponent == "random"


def test_curves_follow_the_seeds_evaluations(compared):
    setting = compared.settings["a"]
    rates = [[row["wins/random"] for row in run.history] for run in setting.runs]
    assert [x for x, _ in setting.curves["steps"]] == [64, 128, 192]
    assert [y.value for _, y in setting.curves["steps"]] == np.mean(rates, axis=0).tolist()
    assert setting.curves["seconds"][-1][0] == min(run.seconds for run in setting.runs)


def test_the_report_shows_what_differs(compared):
    [section] = (part for part in comparison_report(compared).sections if "differs" in part.title)
    assert sorted(row[1:] for row in section.table.rows) == [["a", "0.003"], ["b", "0.001"]]
    assert [row[0] for row in section.table.rows] == ["learning_rate", ""]


@pytest.mark.slow
def test_a_setting_that_really_learns_is_told_from_one_that_does_not(tmp_path, capsys):
    config = {
        "algorithm": "selfplay",
        "game": {"size": 3},
        "steps": 16_384,
        "threads": 1,
        "network": {"name": "graph", "options": {"width": 16, "hops": 2}},
        "evaluation": {"games": 4, "opponents": ["greedy"], "ladder": None},
        "selfplay": {"boards": [{"games": 32}], "batch_size": 128},
    }
    for name, rate in (("learns", 1e-2), ("stands", 0)):
        train_seeds(config, range(4), tmp_path / name, overrides={"learning_rate": rate}, workers=1)
    with contextlib.chdir(tmp_path):
        flags = "--seed=1000", "--workers=1", "--csv=runs.csv", "--curves=curves.csv"
        text = output(capsys, "compare", "stands", "learns", *flags)
    found = re.search(r"learns is better than stands\. Its lead is \+(\d+)", text)
    assert int(found[1]) > 20
    scores = pandas.read_csv(tmp_path / "runs.csv").groupby("setting").score
    assert scores.min()["learns"] > scores.max()["stands"]
    assert (scores.nunique() > 2).all()
    ends = pandas.read_csv(tmp_path / "curves.csv").query("axis == 'steps'").groupby("curve").last()
    assert ends.value["learns"] > ends.value["stands"]
    assert (ends.low < ends.high).all()


HIGH, ALSO_HIGH, LOW = (0.8, 0.82, 0.84), (0.78, 0.8, 0.85), (0.2, 0.22, 0.24)


@pytest.mark.parametrize(
    ("scores", "sentence"),
    [
        ([HIGH, LOW], "Against random, a is better than b."),
        ([HIGH, ALSO_HIGH], "The data cannot tell whether a is better than b."),
        ([HIGH, LOW, LOW], "Against random, a is better than b and c."),
        ([HIGH, ALSO_HIGH, LOW], "a is better than c, but the data cannot tell it from b."),
        ([HIGH[:1], LOW], "is better than b, since one seed shows no spread."),
    ],
)
def test_it_ends_with_one_plain_sentence(compared, scores, sentence):
    named, like = dict(zip("abc", scores, strict=False)), compared.settings["a"]
    settings = {name: dataclasses.replace(like, runs=own) for name, own in named.items()}
    changed = dataclasses.replace(compared, settings=settings, differences=compare_scores(named))
    assert changed.conclusion.endswith(sentence)
    changed = dataclasses.replace(
        compared, differences=compare_scores({"a": scores[0], "b": scores[1]})
    )
    assert ("More seeds may tell" in comparison_report(changed).finding) == (
        not changed.differences[0].is_clear
    )


@pytest.mark.parametrize(
    ("score", "advice"),
    [(0, "weaker --opponent"), (0.5, "--seeds 0 1 2 3."), (1, "stronger --opponent")],
)
def test_a_doubt_comes_with_advice_that_can_remove_it(compared, score, advice):
    level = dataclasses.replace(compared.settings["a"], score=Estimate(score, 0, 1))
    pairs = compare_scores({"a": [score] * 2, "b": [score] * 2})
    changed = dataclasses.replace(compared, settings={"a": level, "b": level}, differences=pairs)
    assert advice in comparison_report(changed).finding


def test_runs_are_rated_on_a_ladder_that_they_never_met(trained, tmp_path, capsys):
    ladder = build_ladder(make_game(size=3), ["greedy"], "mine", games=40, fill=False)
    ladder.save(file := tmp_path / "mine.json")
    assert "--ladder" in refusal(capsys, "compare", trained / "a", "--rating")
    flags = "--ladder", file, "--games", 8, "--workers", 1, "--json"
    found = json.loads(output(capsys, "compare", trained / "a", *flags))
    assert (found["opponent"], found["by_rating"]) == ("mine", True)
    assert f" on {ladder.label}." in found["conclusion"]
    assert (found["curve_opponent"], found["curves_by_rating"]) == ("random", False)
    rated = rate_on(trained / "a/seed-0/latest.safetensors", games=8, ladder=ladder)
    assert found["settings"][0]["runs"][0]["score"] == rated.rating


def test_names_stay_text(trained):
    found = compare({"=1+1": trained / "a", "<b>\x1b</b>": trained / "b"}, games=2)
    page = comparison_report(found).to_html()
    assert "&lt;b&gt;" in page and "<b>" not in page and "\x1b" not in page
    names = {row["setting"] for row in csv.DictReader(io.StringIO(comparison_csv(found)))}
    assert names == {"'=1+1", "<b>\\x1b</b>"}


def test_a_missing_seed_is_refused_or_named(copy):
    shutil.rmtree(copy / "seed-1")
    with pytest.raises(InputError, match="seed-1 is missing"):
        compare([copy])
    found = compare([copy], games=2, partial=True)
    assert found.warnings == [f"{copy / 'seed-1'} is missing, and is left out."]
    assert len(found.settings[str(copy)].runs) == 1


def test_an_unfinished_run_is_refused_or_named(copy):
    edit_config(copy / "seed-0", "\nsteps: 192", "\nsteps: 999")
    with pytest.raises(InputError, match="seed-0 is unfinished at step 192"):
        compare([copy])
    assert "unfinished" in compare([copy / "seed-0"], games=2, partial=True).warnings[0]


def test_seeds_that_a_resume_changed_midway_are_named(copy):
    train_seeds(copy, resume=True, overrides={"steps": 256, "checkpoint_every": 9}, workers=1)
    train_seeds(copy, [2], resume=True, workers=1)
    assert compare([copy], games=2).warnings == []
    train_seeds(copy, [3], resume=True, overrides={"steps": 320, "weight_decay": 0.5}, workers=1)
    [warning] = compare([copy], games=2).warnings
    assert warning.endswith("seed-0 had weight_decay = 0.01 until step 256.")


def test_different_opponents_need_one_to_be_chosen(trained, copy):
    edit_config(copy / "seed-0", "- random", "- greedy")
    with pytest.raises(InputError, match="choose one agent for all with --opponent"):
        compare([copy, trained / "b"])
    assert compare([copy, trained / "b"], "heuristic", games=2).opponent == "heuristic"


def test_different_games_are_refused(trained, tmp_path):
    other = train(TINY, tmp_path / "small", overrides={"game.size": 2, "steps": 64})
    with pytest.raises(InputError, match="cannot be compared: one plays Omega"):
        compare([trained / "a", other])


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        (["a/seed-0", "b/seed-1"], "not of one setting: learning_rate"),
        (["a/seed-0", "a"], "several runs of seed 0"),
        (["nowhere"], "neither a run nor a folder of seeds"),
        ([], "has no run"),
    ],
)
def test_what_is_not_one_setting_is_not_averaged(trained, runs, message):
    with pytest.raises(InputError, match=message):
        compare({"mine": [trained / run for run in runs]})


def test_the_command_prints_and_saves_what_python_gives(
    trained, compared, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(trained)
    command = ("compare", "a", "b", "--games", 20, "--workers", 1)
    printed = json.loads(output(capsys, *command, "--json"))
    assert printed["differences"] == compared.to_dict()["differences"]
    text = output(capsys, *command, "--html", tmp_path / "c.html", "--csv", tmp_path / "c.csv")
    assert text.splitlines()[-1] == comparison_report(compared).finding
    assert (tmp_path / "c.html").read_text("utf-8").count("<polygon") == 4
    assert (tmp_path / "c.csv").read_bytes().decode() == comparison_csv(compared)
    assert "named twice" in refusal(capsys, "compare", "a", "./a")
