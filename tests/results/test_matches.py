"""What is played without training: its tables, its reprs and its games."""

import copy
import dataclasses
import io
import json
import math
import pickle
import subprocess
import sys

import pandas
import pytest

from omega_env import InputError, Position, make_game
from omega_env.analysis import analyse_game, analyse_position
from omega_env.arena import GameRecord, play_arena, play_match, play_sprt, read_records
from omega_env.ladder import rate
from tests.cli.commands import output
from tests.results.checks import NAMES, check_shows_itself

SMALL = make_game("omega", size=4)


def fails_late(position):
    if len(position.legal_actions()) < 20:
        raise ValueError("<b>\x1b")
    return position.legal_actions()[0]


@pytest.fixture(scope="module")
def match():
    return play_match(SMALL, "greedy", "random", 20, opening=3)


@pytest.fixture(scope="module")
def arena():
    return play_arena(SMALL, dict.fromkeys(NAMES, "random") | {"fails": fails_late}, 4)


@pytest.fixture(scope="module")
def analysis(arena):
    return analyse_game(arena.records[0], "mcts:5")


def test_every_result_shows_itself(match, arena, analysis):
    rating, tested = rate("greedy", games=24), play_sprt(SMALL, "heuristic", "random")
    position = analyse_position(Position(make_game(size=2)))
    for result in rating, match, arena, analysis, tested, position, arena.standings[NAMES[0]]:
        check_shows_itself(result)
    assert rating.quote in repr(rating)
    assert rating.to_frame().rating.tolist() == [rating.rating]
    assert tested.to_frame().verdict.tolist() == ["H1"]
    assert position.to_frame().set_index("move").value.to_dict() == position.moves


def test_a_match_has_a_row_for_each_seat_with_its_opening(match):
    frame = match.to_frame()
    assert frame.wins.tolist() == [tally.wins for tally in match.by_seat]
    assert frame.win_rate_low.tolist() == [tally.win_interval[0] for tally in match.by_seat]
    assert (frame.games.sum(), set(frame.opening), set(frame.opponent)) == (20, {3}, {"random"})
    assert match.to_dict()["opening"] == 3
    assert "after 3 random opening moves" in match._repr_html_()
    assert f"won {match.wins} of 20 games against random" in repr(match)


def test_the_opening_that_is_stated_is_the_one_that_a_pie_rule_left():
    match = play_match(make_game(pie_rule=True), "greedy", "random", 2, opening=4)
    assert {record.opening for record in match.records} == {2}
    assert "after 2 random opening moves" in match.report().method
    assert {match.opening, *match.to_frame().opening, *match.arena.to_frame().opening} == {2}


def test_json_keeps_the_opening_that_was_asked_for(capsys):
    flags = "--pie-rule", "--games=2", "--endgames=0", "--workers=1", "--json"
    assert json.loads(output(capsys, "eval", "greedy", "random", *flags))["opening"] == 4


def test_an_interval_that_the_report_leaves_open_is_open_in_the_table():
    arena = play_arena(SMALL, ["heuristic", "random"], 4, seed=1000, anchor="random")
    assert arena.standings["heuristic"].wins == 4 and "or more" in repr(arena)
    frame = pandas.read_csv(io.StringIO(arena.to_frame().to_csv()))
    assert frame.rating_high.tolist() == [math.inf, 0]


def test_an_arena_has_a_row_for_each_agent(arena):
    frame = arena.to_frame().set_index("agent")
    assert frame.rating.to_dict() == {name: one.value for name, one in arena.ratings.items()}
    assert frame.own_forfeits["fails"] == frame.games["fails"] == 4 * len(NAMES)
    assert frame.margin.isna().tolist() == [name == "fails" for name in frame.index]
    assert repr(arena).endswith("warnings]>")


def test_only_the_first_agent_gets_the_score_of_the_pairs(match):
    assert "Score over" in match.report().to_text()
    assert "Score over" not in match.arena.standings["random"].report().to_text()


def test_a_large_arena_stays_small_in_a_notebook():
    arena = play_arena(make_game(size=2), ["random"] * 100, 2, gauntlet=True)
    assert len(repr(arena)) < 350
    assert "too large here" in arena._repr_html_()
    assert len(arena._repr_html_()) < len(arena.report().to_html()) / 2


def test_an_analysis_has_a_row_for_each_step_and_a_curve_for_each_player(analysis):
    frame = analysis.to_frame()
    assert frame.loss.tolist() == [step.loss for step in analysis.steps]
    assert frame.move.tolist() == [SMALL.action_names[move] for move in analysis.record.moves]
    first, _ = analysis.plot().lines
    assert first.get_ydata()[::2].tolist() == frame.win_probability_0.tolist()
    assert analysis.to_frame(curves=True)[["low", "high"]].isna().all(axis=None)
    with pytest.raises(InputError, match="unknown x axis 'seconds'"):
        analysis.plot(x="seconds")


@pytest.mark.parametrize(
    ("game", "workers"), [("oomw", 1), (make_game(size=10, players=3), 1), (SMALL, 2)]
)
def test_a_match_gives_the_games_that_its_record_holds(game, workers, tmp_path):
    options = {"record": tmp_path / "games.jsonl", "workers": workers}
    play_match(game, "greedy", "random", 3, **options)
    match = play_match(game, "greedy", "random", 6, resume=True, **options)
    assert match.records == sorted(read_records(options["record"]), key=lambda one: one.index)
    winners = [(one, one.final_position().winner) for one in match.records]
    assert sum(at is not None and one.agents[at] == "greedy" for one, at in winners) == match.wins


def test_an_agent_in_an_arena_gives_its_own_games_with_their_forfeits(arena):
    records = arena.standings["fails"].records
    assert [one.index for one in records] == [forfeit.index for forfeit in arena.forfeits]
    assert all(one.final_position().is_over for one in records)
    assert "\x1b" not in repr(records[0]) and "<b>" not in records[0]._repr_html_()


def test_a_match_is_still_a_plain_dataclass(match):
    for same in pickle.loads(pickle.dumps(match)), copy.deepcopy(match), dataclasses.replace(match):
        assert (same, same.records) == (match, match.records)
    assert not any("arena" in column for column in pandas.DataFrame([match]))


def test_a_record_that_breaks_the_rules_still_has_a_repr():
    assert repr(GameRecord(SMALL, ("a", "b"), (0, 0))) == "<GameRecord of 2 steps: a v b>"


@pytest.mark.slow
def test_pandas_and_matplotlib_are_needed_only_when_called():
    script = """
import sys
sys.modules["pandas"] = sys.modules["matplotlib"] = None
from omega_env.analysis import analyse_game
from omega_env.arena import play_match
result = analyse_game(play_match("omega", "random", "random", 1).records[0], "mcts:2")
repr(result), result._repr_html_()
for method in result.to_frame, result.plot:
    try:
        method()
    except ImportError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    frame, plot = done.stdout.splitlines()
    assert "needs pandas" in frame and "needs matplotlib" in plot
    assert "pip install '.[notebook]'" in frame
