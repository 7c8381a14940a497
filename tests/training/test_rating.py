"""The rating in a run's evaluations, and in a comparison of runs."""

import csv
import dataclasses
import json
import shutil
from pathlib import Path

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import omega_training
from omega_env import InputError, make_game
from omega_env.analysis import compare_scores, interquartile_mean
from omega_env.ladder import build_ladder, ladder_for, rate, rungs
from omega_training.experiments import compare, comparison_report
from omega_training.runs.evaluation import ladder_of
from tests.cli.commands import output
from tests.training import runs

ON_SIDE_5 = {"game__size": 5, "evaluation__games": 24}


def test_the_rating_reaches_every_log(tmp_path, caplog):
    caplog.set_level("INFO")
    run = runs.run(tmp_path, "selfplay", **ON_SIDE_5)
    rated = [row for row in run.history if "rating" in row]
    ratings = [row["rating"] for row in rated]
    assert [row["steps"] for row in rated] == [256, 512]
    assert all(row["rating/low"] < row["rating"] < row["rating/high"] for row in rated)
    assert ratings[-1] == rate(run.folder.latest, games=24, seed=2**40).rating
    with run.folder.table.open() as table:
        assert [float(row["rating"]) for row in csv.DictReader(table) if row["rating"]] == ratings
    events = EventAccumulator(str(run.folder.tensorboard)).Reload()
    assert [event.value for event in events.Scalars("rating")] == ratings
    assert f"rating {ratings[-1]:z.0f}; wins v random" in caplog.text
    assert "cannot write" not in caplog.text


@pytest.mark.parametrize("changes", [{}, ON_SIDE_5 | {"evaluation__ladder": None}])
def test_without_a_ladder_there_is_no_rating(changes, tmp_path):
    assert "rating" not in runs.run(tmp_path, "selfplay", steps=1, **changes).history[-1]


def test_a_run_takes_a_ladder_of_ones_own_but_only_for_its_game(tmp_path):
    ladder = tmp_path / "mine.json"
    build_ladder(make_game(size=3), ["heuristic"], "mine", games=20, fill=False).save(ladder)
    run = runs.run(tmp_path / "a", "selfplay", steps=1, evaluation__ladder=ladder)
    assert "rating" in run.history[-1]
    assert compare([run], games=12, rating=True).opponent == "mine"
    with pytest.raises(InputError, match="the ladder mine is for Omega"):
        runs.run(tmp_path / "b", "selfplay", evaluation__ladder=ladder, **ON_SIDE_5)
    assert not (tmp_path / "b").exists()


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("size", range(5, 11))
def test_a_run_is_rated_on_each_published_board(size, players, tmp_path):
    run = runs.run(tmp_path, "selfplay", steps=1, game__size=size, game__players=players)
    assert "rating" in run.history[-1]
    assert ladder_of(omega_training.open_run(run)) == ladder_for(run.game)


def test_a_released_run_goes_on_with_the_ladder_that_it_began_with(tmp_path):
    folder = shutil.copytree(
        Path(__file__).with_name("samples") / "run-2-omega-8-4p", tmp_path / "a"
    )
    assert ladder_of(omega_training.open_run(folder)).name == "omega-8-4p-v1"
    run = omega_training.train(folder, resume=True, overrides={"steps": 128})
    again = rate(run.folder.latest, games=4, seed=2**40, ladder="omega-8-4p-v1")
    assert (run.steps, run.history[-1]["rating"]) == (128, again.rating)
    assert ladder_of(omega_training.open_run(folder)).name == "omega-8-4p-v1"


@pytest.mark.parametrize(("size", "began_with"), [(6, "omega-6-v1"), (3, None)])
def test_a_later_release_does_not_move_a_run_to_its_ladder(size, began_with, tmp_path, monkeypatch):
    runs.run(tmp_path, "selfplay", steps=1, game__size=size)
    later = dataclasses.replace(ladder_for(make_game()), name="later", game=make_game(size=size))
    shipped = later, *rungs.ladders()
    monkeypatch.setattr(rungs, "ladders", lambda: shipped)
    run = omega_training.train(tmp_path, resume=True, overrides={"steps": 256})
    assert ladder_for(run.game) == later
    assert getattr(ladder_of(run), "name", None) == began_with


def test_a_runs_agent_is_quoted_by_its_file(tmp_path):
    run = runs.run(tmp_path, "selfplay", steps=1, game__size=5)
    assert rate(run.agent(simulations=2), games=2).agent == f"{run.folder.best}:2"
    assert rate(run.model, games=2).agent == "network"


def test_compare_scores_seeds_by_their_ratings(tmp_path, capsys):
    def seeds(name, **changes):
        given = {"steps": 1, "learning_rate": 0, **ON_SIDE_5, **changes}
        return [runs.run(tmp_path / f"{name}{n}", "selfplay", seed=n, **given) for n in range(3)]

    settings = {"new": seeds("new"), "trained": seeds("trained", init="expert-v1")}
    found = compare(settings, games=48, seed=1000, rating=True)
    last = settings["new"][2]
    assert found.settings["new"].scores[2] == rate(last.folder.latest, games=48, seed=1002).rating
    assert found.conclusion == "On omega-5-v1, trained is better than new."
    assert found.settings["trained"].curves["steps"][-1][1].value > 1900
    assert "Rating on omega-5-v1" in comparison_report(found).to_html()

    single = "compare", last.path, settings["trained"][0].path, "--rating", "--games", 12
    printed = output(capsys, *single, "--json", "--html", tmp_path / "a.html", "--workers", 1)
    assert json.loads(printed)["differences"][0]["lead"]["low"] is None


def test_ratings_that_agree_by_chance_are_no_surer_than_their_games():
    value, low, high = interquartile_mean([2000, 2000, 2000], games=100, ratings=True)
    assert (value, high - low) == (2000, pytest.approx(2 * 4.303 * 347.4 / 300**0.5, rel=0.01))
    [pair] = compare_scores({"a": [2000, 2010], "b": [990, 1000]}, 400, ratings=True)
    assert (pair.lead.value, pair.is_clear) == (1010, True)
