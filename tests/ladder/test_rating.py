import dataclasses
import json
import math
import os
from pathlib import Path

import pytest

from omega_env import InputError, make_agent, make_game
from omega_env.ladder import Rung, ladder_for, ladders, rate
from omega_env.ladder.rating import rating_report
from omega_env.ladder.rungs import baselines
from omega_env.workers import WorkerLostError
from tests.arena import players
from tests.cli.commands import output, refusal

SIDE_5 = ladder_for(make_game())


def with_rungs(*rungs):
    return dataclasses.replace(SIDE_5, name="test", rungs=tuple(Rung(*rung) for rung in rungs))


@pytest.mark.parametrize("number", [0, 4, 10])
def test_a_rung_is_given_its_own_rating(number):
    rung = SIDE_5.rungs[number]
    result = rate(rung.agent, games=300, seed=1000)
    assert result.low <= rung.rating <= result.high < result.low + 110
    assert (result.ladder, result.games, result.warnings) == ("omega-5-v1", 300, [])
    near = sum(one.games for met, one in result.standings.items() if met.rating - rung.rating < 300)
    assert near >= 250


def test_an_object_is_rated_as_its_name_is():
    by_name, as_object = rate("greedy", games=60), rate(make_agent("greedy"), games=60)
    assert by_name.standings.keys() == as_object.standings.keys()
    assert by_name.rating == as_object.rating != rate("greedy", games=60, seed=1).rating


@pytest.mark.slow
def test_workers_change_nothing():
    assert rate("heuristic", games=400, workers=2) == rate("heuristic", games=400)


@pytest.mark.parametrize("games", [1, 13, 60])
def test_progress_counts_up_to_the_games_that_are_played(games):
    seen = []
    result = rate("random", games=games, progress=lambda *counts: seen.append(counts))
    assert result.games == games + games % 2
    assert seen == sorted(seen)
    assert seen[-1] == (result.games, result.games)


def test_an_agent_beyond_the_top_is_told_so():
    result = rate("heuristic", games=100, ladder=with_rungs(("random", 0), ("greedy", 290)))
    assert (result.off_end, result.high) == ("above", math.inf)
    assert "above its strongest rung" in result.warnings[0]
    assert f"{result.low:.0f} or more" in result.quote


def test_forfeits_are_counted_and_warned_of():
    result = rate(players.only_as_white, games=48)
    assert "only_as_white forfeited 24 games" in result.warnings[0]
    assert "24 forfeited" in result.quote


def test_an_agent_that_fails_in_every_game_gets_no_rating():
    with pytest.raises(InputError, match=r"raises failed in every game.*out of ideas"):
        rate(players.raises, games=48)


@pytest.mark.parametrize("games", [2, 4, 12, 24])
def test_few_games_never_lift_an_agent_to_the_rungs_that_it_lost_to(games):
    result = rate("random", make_game(size=10), games, seed=1000)
    assert result.rating < 300
    assert games > 4 or "too few" in result.warnings[0]
    json.dumps(result.to_dict(), allow_nan=False)


def test_a_rating_becomes_a_row_of_a_table():
    result = rate("greedy", games=24)
    assert dataclasses.asdict(result)["rating"] == result.rating


@pytest.mark.slow
def test_with_workers_even_the_first_games_are_theirs():
    with pytest.raises(WorkerLostError):
        rate(lambda position: os._exit(7), games=100, workers=2)


def test_it_shows_when_the_rungs_disagree():
    """To this agent, a rung that is rated far too high is as one that it has learnt to beat."""
    agent = "expert-v2:temperature=4"
    ladder = with_rungs(("random", 0), (agent, 1000), ("greedy", 1100))
    result = rate(agent, games=200, ladder=ladder)
    assert result.rungs_disagree
    assert any("The rungs disagree: greedy implies" in line for line in result.warnings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"game": make_game(size=4)}, r"no ladder for Omega \(size 4.*omega-5-v1.*--build"),
        ({"game": make_game(pie_rule=True)}, "no ladder for Omega.*pie rule"),
        ({"game": "oomw", "ladder": "omega-5-v1"}, "omega-5-v1 is for Omega.*not Oomw"),
        ({"ladder": "omega-5"}, "did you mean 'omega-5-v1'"),
        ({"ladder": "absent.json"}, "cannot read ladder absent.json"),
        ({"ladder": 5}, "a name, a file or a Ladder"),
        ({"games": 0}, "games must be"),
        ({"seed": -1}, "seed must be"),
        ({"name": ""}, "name must be one line"),
        ({"name": "two\nlines"}, "name must be one line"),
        ({"name": 5}, "name must be one line"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        rate("random", **arguments)


def test_the_command_prints_json_a_line_to_quote_and_a_page(capsys, tmp_path):
    words = "rate", "greedy", "--games", 60, "--seed", 3, "--workers", 1
    result = rate("greedy", games=60, seed=3)
    printed = json.loads(output(capsys, *words, "--json"))
    keys = "ladder", "rating", "low", "high", "games"
    assert [printed[key] for key in keys] == [getattr(result, key) for key in keys]
    text = output(capsys, *words, "--html", tmp_path / "a.html")
    assert text.splitlines()[-1] == result.quote
    assert result.quote in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_command_takes_its_game_from_the_flags_or_the_ladder(capsys):
    for flags in (["--game", "oomw"], ["--ladder", "oomw-v1"]):
        printed = output(capsys, "rate", "random", "--games", 12, "--json", *flags)
        assert json.loads(printed)["ladder"] == "oomw-v1"
    assert "no ladder for Omega (size 4" in refusal(capsys, "rate", "random", "--size", 4)


def test_the_page_puts_the_agent_beside_built_in_ones():
    beside, _ = rating_report(rate("greedy", games=60, seed=1000)).sections
    names = [name for name, _ in beside.table.rows]
    assert names == ["expert", "mcts:1000", "heuristic", "greedy (this agent)", "random"]


def test_the_shipped_baselines_are_those_of_the_manual():
    measured = json.loads((Path(__file__).parents[2] / "docs" / "baselines.json").read_bytes())
    for ladder in ladders():
        carried_over = ladder.name.replace("-v2", "-v1")
        assert baselines(ladder.name) == {
            row["name"]: (row["rating"], row["low"], row["high"])
            for row in measured["agents"]
            if row["ladder"] in (carried_over, ladder.name)
        }
