"""The ladders that come with the package, which never change."""

import hashlib
import itertools
import json
import zlib
from pathlib import Path

import pytest

import omega_env.ladder
from omega_env import Position, make_agent, make_game
from omega_env.ladder import Rung, build_ladder, ladder_for, ladders, rate
from omega_env.ladder.rating import rating_report
from omega_env.ladder.rungs import FIRST_LADDERS, baselines, open_ladder
from omega_env.web.roster import Roster

#: People quote ratings on these, so a change to one is a new version beside it.
FROZEN = {
    "omega-5-v1": "39dc6cb79377ed2d",
    "omega-6-v1": "b416879ba0205011",
    "omega-7-v1": "6231240589555588",
    "omega-8-v1": "a910c25a35ec2e7e",
    "omega-9-v1": "e7f36e49d97d4949",
    "omega-10-v2": "5c9af7f0f707d6a4",
    "omega-10-v1": "d92dc9a75c6e01e7",
    "omega-5-3p-v1": "e0553c922a920db5",
    "omega-6-3p-v1": "43c28b38059842c4",
    "omega-7-3p-v1": "9ff20248a4baf13a",
    "omega-8-3p-v2": "430b1ca0d264e34e",
    "omega-8-3p-v1": "e272a0bacd0d1edd",
    "omega-9-3p-v1": "d3548a9684a01624",
    "omega-10-3p-v1": "8796522ecf864580",
    "omega-5-4p-v1": "61b61c9d19060781",
    "omega-6-4p-v1": "9b063e6be8926d79",
    "omega-7-4p-v1": "d6d1806852c7850e",
    "omega-8-4p-v2": "9283095b9387afb8",
    "omega-8-4p-v1": "486fda94590c22c3",
    "omega-9-4p-v1": "0ae6f0d72ec44396",
    "omega-10-4p-v1": "6c23cd126e763b21",
    "oomw-v1": "e51ceb50d6d983de",
}
EACH_LADDER = pytest.mark.parametrize("ladder", ladders(), ids=lambda ladder: ladder.name)
EACH_BOARD = pytest.mark.parametrize(
    "game",
    [make_game(size=size, players=players) for players in (2, 3, 4) for size in range(5, 11)],
    ids=lambda game: f"{game.options['size']}-{game.players}p",
)


def test_the_shipped_ladders_never_change():
    files = Path(omega_env.ladder.__file__).with_name("data").glob("*.json")
    found = {file.stem: json.dumps(json.loads(file.read_text())).encode() for file in files}
    assert {name: hashlib.sha256(data).hexdigest()[:16] for name, data in found.items()} == FROZEN


@EACH_LADDER
def test_it_rises_evenly_from_random_through_versions_of_expert(ladder):
    assert ladder.rungs[0] == Rung("random", 0)
    versions = {rung.agent.partition(":")[0] for rung in ladder.rungs[1:]}
    assert versions <= {"expert-v2", *([] if ladder.name in FIRST_LADDERS else ["expert-v3"])}
    assert max(up.rating - low.rating for low, up in itertools.pairwise(ladder.rungs)) <= 275


@EACH_BOARD
def test_the_top_rung_stands_well_above_expert(game):
    ladder = ladder_for(game)
    as_rung = [rung.rating for rung in ladder.rungs if rung.agent == "expert-v3"]
    assert (
        ladder.rungs[-1].rating >= max([baselines(ladder.name)["expert-v3"].value, *as_rung]) + 150
    )


@pytest.mark.parametrize("name", ["omega-10", "omega-8-3p", "omega-8-4p"])
def test_a_second_version_only_adds_rungs_above_the_first(name):
    old, new = open_ladder(f"{name}-v1"), open_ladder(f"{name}-v2")
    assert ladder_for(old.game) == new
    assert new.rungs[: len(old.rungs)] == old.rungs != new.rungs
    assert (new.opening, new.games, new.seed) == (old.opening, old.games, old.seed)


@EACH_BOARD
def test_the_page_has_its_levels_and_the_report_its_yardsticks(game):
    ladder, roster = ladder_for(game), Roster()
    assert roster.levels_for(game) == [(rung.agent, rung.rating) for rung in ladder.rungs]
    places = roster.places_for(game)
    assert 0 < places["heuristic"] < places["expert"] < len(ladder.rungs) - 1
    beside, _ = rating_report(rate("random", game, games=1)).sections
    assert {"expert", "mcts:1000", "heuristic"} < {name for name, _ in beside.table.rows}


def test_the_report_does_without_a_yardstick_that_was_not_measured(monkeypatch):
    only = {"heuristic": baselines("omega-5-v1")["heuristic"]}
    monkeypatch.setattr("omega_env.ladder.rungs.baselines", lambda label: only)
    beside, _ = rating_report(rate("greedy", games=24)).sections
    assert [name for name, _ in beside.table.rows] == ["heuristic", "greedy (this agent)", "random"]


@pytest.mark.slow
@EACH_LADDER
def test_its_first_gap_is_measured_again_from_its_seed(ladder):
    agents = [ladder.rungs[1].agent]
    again = build_ladder(ladder.game, agents, "again", ladder.games, ladder.seed, fill=False)
    assert abs(again.rungs[1].rating - ladder.rungs[1].rating) <= 2  # processors round differently


@pytest.mark.slow
@EACH_LADDER
def test_every_ladder_places_its_third_rung(ladder):
    rung = ladder.rungs[2]
    result = rate(rung.agent, games=144, seed=1000, ladder=ladder)
    assert abs(result.rating - rung.rating) < 120


@pytest.mark.parametrize(
    ("rung", "scores", "moves"),
    [
        ("expert-v2:temperature=4.21", [819, 192], 3530304750),
        ("expert-v2", [126, 192], 651064974),
        ("expert-v2:16:solver=off", [420, 1440], 4007829075),
        ("expert-v2:128", [276, 456], 4226866157),
        ("expert-v3:temperature=4", [576, 680], 1434539680),
        ("expert-v3:64", [280, 714], 963859504),
        ("expert-v3:temperature=4", [75, 66, 120], 4203814928),
        ("expert-v3:8", [112, 120, 96], 3985830273),
        ("expert-v3", [4, 8, 8, 8], 3920936470),
        ("expert-v3:256", [4, 8, 8, 8], 3938122817),
    ],
)
def test_a_rung_plays_as_it_did_when_it_was_rated(rung, scores, moves):
    position = Position.from_moves(make_game(players=len(scores)), [0, 33])
    agent, played = make_agent(rung, 0), []
    while not position.is_over:
        played.append(agent.act(position))
        position.play(played[-1])
    assert (position.scores(), zlib.crc32(bytes(played))) == (scores, moves)
