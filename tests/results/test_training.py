"""Runs, seeds and what is measured of them: their tables, curves and files."""

import csv
import json
import pickle
import shutil
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure

from omega_env import InputError, make_game
from omega_env.arena import play_arena, play_match
from omega_env.cli import main
from omega_training import Run, Seeds, experiments, open_run, train
from omega_training.experiments import compare, exploit, rate_snapshots
from tests.cli.commands import output, refusal
from tests.experiments.tiny import TINY
from tests.results.checks import NAMES, check_shows_itself

QUICK = "--games", 2, "--workers", 1


@pytest.fixture(scope="module")
def compared(trained):
    return compare(dict(zip(NAMES, [trained / name for name in "aba"], strict=True)), games=4)


@pytest.fixture
def here(trained, tmp_path, monkeypatch):
    for name in "ab":
        shutil.copytree(trained / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_result_shows_itself(here, compared):
    found = exploit("solver:10", make_game(size=2), games=2)
    snapshots = rate_snapshots("a/seed-0", games=2)
    for result in open_run("a/seed-0"), open_run("a"), compared, found, snapshots:
        check_shows_itself(result)
    assert found.to_frame().exact_win_rate.tolist() == [found.exact.win_rate]
    with pytest.raises(InputError, match="has no curve"):
        found.plot()
    ratings = [rating.value for rating in snapshots.ratings.values()]
    assert snapshots.to_frame().rating.tolist() == ratings
    assert snapshots.plot().lines[0].get_ydata().tolist() == ratings


def test_a_run_is_its_history(trained):
    run = open_run(trained / "a/seed-0")
    assert run.to_frame().equals(pandas.DataFrame(run.history))
    for x in "steps", "seconds":
        points = [[row[x], row["wins/random"]] for row in run.history]
        assert run.plot(x=x).lines[0].get_xydata().tolist() == points


def test_a_rated_run_plots_its_rating_within_its_interval(tmp_path):
    run = train(TINY, tmp_path, overrides={"game.size": 5, "steps": 128})
    ax, history = run.plot(), run.to_frame()
    assert ax.get_ylabel().startswith("Rating on omega-5-v")
    assert ax.lines[0].get_ydata().tolist() == history.rating.tolist()
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == history.rating_high.max()
    assert f"rating {history.rating.iloc[-1]:z.0f}" in repr(run)


def test_a_rating_with_no_lower_end_says_so_and_its_band_runs_off_the_axes():
    run = open_run(Path(__file__).parents[1] / "training/samples/run-2-omega-8-4p")
    interval = [[497, -np.inf, 960]]
    assert run.to_frame()[["rating", "rating_low", "rating_high"]].to_numpy().tolist() == interval
    assert run.to_frame(curves=True)[["value", "low", "high"]][:1].to_numpy().tolist() == interval
    ax = run.plot()
    assert ax.collections[0].get_paths()[0].vertices[:, 1].min() == ax.get_ylim()[0] < 497
    assert ax.get_ylim()[1] > 960
    assert ",220" in run._repr_html_() and "inf" not in run._repr_html_().partition("</style>")[2]


def test_the_ticks_of_an_axis_are_written_alike(trained):
    written = open_run(trained / "a").plot().xaxis.get_major_formatter()
    assert [written(x) for x in (0, 2500, 5000, 10_000)] == ["0", "2.5k", "5k", "10k"]


def test_a_notebook_gets_lines_and_no_progress_bar(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")  # as its kernel does
    monkeypatch.setenv("TERM", "xterm-color")
    train(TINY, tmp_path, overrides={"steps": 64})
    printed = capsys.readouterr().err
    assert "64 steps" in printed and "\x1b" not in printed


def test_seeds_that_have_not_got_far_still_show(here):
    shutil.rmtree("a/seed-1")
    for file in (here / "a/seed-0").glob("*.*"):
        if file.name != "config.yaml":
            file.unlink()
    seeds = open_run("a")
    assert repr(seeds) == "<Seeds: a has finished 0 of 2 seeds. [1 warning]>"
    assert "Seed 1 has not started" in seeds._repr_html_()
    assert "unfinished at step 0" in seeds[0]._repr_html_()
    assert seeds.to_frame().empty
    with pytest.raises(InputError, match="has no curve"):
        seeds.plot()
    with pytest.raises(InputError, match="is missing"):
        compare({"mine": seeds})
    with pytest.raises(InputError, match=r"seed-0 has no weights yet; .* \S*a --resume"):
        play_arena(make_game(size=3), ["a", "random"], 2)


def test_a_folder_of_seeds_opens_as_a_list_of_runs(here):
    seeds = open_run("a")
    assert [(type(run), run.config.seed) for run in seeds] == [(Run, 0), (Run, 1)]
    frame = seeds.to_frame()
    assert frame.seed.tolist() == [0, 0, 0, 1, 1, 1]
    means = frame.groupby("steps")["wins/random"].mean()
    assert seeds.plot().lines[0].get_xydata().tolist() == means.reset_index().to_numpy().tolist()
    assert repr(pickle.loads(pickle.dumps(seeds))) == repr(seeds)
    assert set(compare([seeds, open_run("b")], games=2).settings) == {"a", "b"}


def test_seeds_give_their_mean_with_its_interval(here):
    *_, last = Seeds("a").to_frame(curves=True).query("axis == 'steps'").itertuples()
    assert f"{last.value:.0%} (95% interval {last.low:.0%} to {last.high:.0%})" in repr(Seeds("a"))
    with pytest.raises(InputError, match="not a folder of seeds"):
        Seeds("a/seed-0")


def test_a_list_of_seeds_that_was_changed_is_compared_as_it_stands(here):
    seeds = open_run("a")
    del seeds[0]
    assert compare({"mine": seeds}, games=2).to_frame().seed.tolist() == [1]
    seeds += open_run("b")[:1]
    with pytest.raises(InputError, match="not of one setting"):
        compare({"mine": seeds}, games=2)


def test_an_arena_enters_each_seed(here, capsys):
    one_by_one = play_arena(make_game(size=3), ["a/seed-0:2", "a/seed-1:2", "random"], 2)
    printed = json.loads(output(capsys, "arena", "a:2", "random", *QUICK, "--json"))
    assert printed["standings"] == one_by_one.to_dict()["standings"]
    named = play_arena(one_by_one.game, {"mine": open_run("a"), "other": "random"}, 2)
    assert named.agents == ("mine/seed-0", "mine/seed-1", "other")


@pytest.mark.parametrize(
    "command",
    [
        ("arena", "a", "random", "--gauntlet"),
        ("eval", "random", "a"),
        ("rate", "a"),
        ("snapshots", "a"),
        ("export", "a"),
    ],
)
def test_where_one_run_is_wanted_a_folder_of_seeds_is_refused(here, capsys, command):
    assert "is a folder of seeds" in refusal(capsys, *command)


def test_a_match_is_never_against_several_seeds(here):
    with pytest.raises(InputError, match="is a folder of seeds"):
        play_match(make_game(size=3), "random", "a", 2)


@pytest.mark.parametrize(
    "command",
    [
        ("eval", "a/seed-0", "b/seed-0", "--endgames", 0, *QUICK),
        ("eval", "a/seed-0", "b/seed-0", "--endgames", 0, "--sprt", *QUICK),
        ("arena", "a/seed-0", "b/seed-0", *QUICK),
    ],
)
def test_a_match_says_which_weights_played(here, capsys, command):
    (here / "b/seed-0/best.safetensors").unlink()
    note = "The best weights of a/seed-0 are used. The last weights of b/seed-0 are used."
    assert note in output(capsys, *command)
    weights = json.loads(output(capsys, *command, "--json"))["weights"]
    assert weights == {"a/seed-0": "best", "b/seed-0": "last"}


@pytest.mark.parametrize(
    "command",
    [
        ("compare", "b", "--opponent", "a/seed-0", *QUICK),
        ("snapshots", "b/seed-0", "--anchor", "a/seed-0", *QUICK),
        ("exploit", "a/seed-0", "--size", 2, *QUICK),
        ("analyse", "game.jsonl", "--agent", "a/seed-0", "--workers", 1),
        ("train", "fast", "--size", 2, "--set", "init=a/seed-0", "steps=1", "evaluation.games=2"),
        ("play", "a/seed-0", "random", "--terminal"),
    ],
)
def test_every_other_command_says_so_too(here, capsys, caplog, command):
    play_match(make_game(size=2), "random", "random", 1, record="game.jsonl")
    assert "The best weights of a/seed-0 are used." in output(capsys, *command) + caplog.text


@pytest.mark.parametrize("x", ["steps", "seconds"])
def test_a_comparison_draws_each_setting_with_its_band(compared, x):
    ax = Figure().add_subplot()
    assert compared.plot(ax, x) is ax
    assert ax.get_xlabel() == f"{x} of training"
    points = compared.to_frame(curves=True).query("axis == @x")
    drawn = zip(compared.settings.items(), ax.lines, ax.collections, strict=True)
    for (name, setting), line, band in drawn:
        curve = np.array([(at, *y) for at, y in setting.curves[x]])
        assert line.get_xydata().tolist() == curve[:, :2].tolist()
        assert set(band.get_paths()[0].vertices[:, 1]) == set(curve[:, 2:].flat)
        own = points[points.curve == name]
        assert own[["x", "value", "low", "high"]].to_numpy().tolist() == curve.tolist()


def test_a_comparison_has_a_row_for_each_run(compared):
    scores = compared.to_frame().groupby("setting").score.apply(tuple).to_dict()
    assert scores == {name: setting.scores for name, setting in compared.settings.items()}


def test_names_stay_text_in_a_figure_even_with_a_new_legend(compared, tmp_path):
    ax = compared.plot()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(tmp_path / "a.svg")
    texts = set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert {"=1+1", "_a $b^$", "<b>\\x1b</b>"} < texts
    assert len(ax.legend(loc="upper left").get_texts()) == 3


@pytest.mark.parametrize(
    ("file", "start"), [("a.pdf", b"%PDF"), ("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG")]
)
def test_the_command_saves_a_figure(here, capsys, file, start):
    output(capsys, "compare", "a", "b", *QUICK, "--plot", file, "--x-axis", "seconds")
    saved = (here / file).read_bytes()
    assert saved.startswith(start)
    assert b"Type3" not in saved
    assert file != "a.svg" or b"seconds of training" in saved


def test_the_command_saves_the_curves_with_no_formula(here, capsys):
    (here / "a").rename("=a")
    output(capsys, "compare", "=a", *QUICK, "--curves", "c.csv")
    rows = list(csv.DictReader((here / "c.csv").read_text().splitlines()))
    assert {row["curve"] for row in rows} == {"'=a"}
    expected = compare(["=a"], games=2).to_frame(curves=True)
    assert [float(row["high"]) for row in rows] == expected.high.tolist()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--plot", "a.jpg"), "ends in .pdf, .svg or .png"),
        (("--plot", "nowhere/a.pdf"), "a folder that exists"),
        (("--plot", "old.pdf"), "--overwrite"),
        (("--plot", "folder.pdf", "--overwrite"), "it is a folder"),
        (("--plot", "a" * 300 + ".pdf"), "too long"),
        (("--curves", "a.pdf"), "ends in .csv"),
        (("--curves", "a.csv", "--csv", "b/../a.csv"), "named twice"),
        (("--x-axis", "seconds"), "goes with --plot"),
    ],
)
def test_a_bad_target_is_refused_before_the_work(here, capsys, monkeypatch, flags, message):
    (here / "old.pdf").write_text("mine")
    (here / "folder.pdf").mkdir()
    monkeypatch.delattr(experiments, "compare")
    assert message in refusal(capsys, "compare", "a", "b", *flags)
    assert (here / "old.pdf").read_text() == "mine"


def test_without_curves_the_scores_are_still_printed(here, capsys):
    train(TINY, "c", overrides={"steps": 64, "evaluation.opponents": ["greedy"]})
    flags = "--opponent", "random", "--plot", "a.pdf", *map(str, QUICK)
    assert main(["compare", "a", "c", *flags]) == 2
    printed = capsys.readouterr()
    assert "Scores" in printed.out and "has no curve" in printed.err
    assert not (here / "a.pdf").exists()
