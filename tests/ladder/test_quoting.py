"""The line to quote: who played, on which ladder, and how sure that ladder is."""

import dataclasses
import functools
import json
import shutil
import statistics

import numpy as np
import pytest

from omega_env import make_agent, make_game, policy_agent
from omega_env.agents.protocol import BatchAgent
from omega_env.arena import play_arena
from omega_env.ladder import Ladder, Rung, build_ladder, ladder_for, rate
from omega_env.ladder.rating import rating_report
from omega_env.ladder.rungs import open_ladder
from omega_env.networks.experts import expert_file
from omega_env.stats.elo import fit_ratings, gap_variance
from tests.cli.commands import output
from tests.ladder.test_building import SAMPLE

SIDE_5 = ladder_for(make_game())
OWN = Ladder("mine", make_game(size=3), 2, (Rung("random", 0), Rung("greedy", 200)), 600, 0)


def first_cell(position):
    return position.legal_actions()[0]


def flat_policy(observations, masks, value=0.0):
    return np.zeros(masks.shape), np.full(len(masks), value)


class LastCell:
    def act(self, position):
        return position.legal_actions()[-1]


class Copycat(BatchAgent):
    def choose(self, game, rows, streams):
        return make_agent("greedy").choose(game, rows, streams)


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        (make_agent("heuristic"), "heuristic"),
        (make_agent("mcts:10"), "mcts:10"),
        (make_agent("expert:2", solver=False), "expert:2:solver=off"),
        (make_agent("expert-v2:temperature=3").with_temperature(0.5), "expert-v2:temperature=0.5"),
        (policy_agent(flat_policy), "flat_policy"),
        (policy_agent(functools.partial(flat_policy, value=1), simulations=2), "flat_policy:2"),
        (policy_agent(flat_policy, temperature=1), "flat_policy:temperature=1"),
        (make_agent("python:tests.ladder.test_quoting:LastCell"), "LastCell"),
        (first_cell, "first_cell"),
        (LastCell(), "LastCell"),
        (Copycat(), "Copycat"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_object_is_named_as_its_user_knows_it(agent, name):
    assert rate(agent, games=4, ladder=OWN).quote.startswith(f"{name}: ")
    assert play_arena(OWN.game, [agent, "random"], 2, workers=1).agents == (name, "random")


def test_the_user_can_name_the_agent(capsys):
    assert rate(first_cell, games=4, name="Our PPO").quote.startswith("Our PPO: ")
    printed = output(capsys, "rate", "greedy", "--games", 4, "--name", "Ours", "--workers", 1)
    assert printed.splitlines()[-1].startswith("Ours: ")


def test_a_run_is_quoted_with_the_weights_that_played(tmp_path, capsys):
    for file, weights in [("latest", "last"), ("best", "best")]:
        shutil.copy(expert_file("expert-v1", OWN.game), tmp_path / f"{file}.safetensors")
        words = "rate", f"{tmp_path}:2", "--size", 5, "--games", 2, "--workers", 1, "--json"
        printed = json.loads(output(capsys, *words))
        assert printed["weights"] == weights
        assert f"; {weights} weights;" in printed["quote"]
    assert rate(tmp_path / "latest.safetensors", games=2).weights is None


def test_an_own_ladder_is_quoted_with_its_digest_and_its_error():
    result = rate("greedy", games=60, ladder=OWN)
    assert f" on mine@{OWN.digest[:8]} (" in result.quote
    assert "the ladder's own error ±33;" in result.quote  # of 76% in 600 games
    assert (result.ladder, result.to_dict()["ladder_digest"]) == ("mine", OWN.digest)
    rebuilt = dataclasses.replace(OWN, rungs=(Rung("random", 0), Rung("greedy", 201)))
    assert rebuilt.label != OWN.label


def test_a_copy_of_a_shipped_ladder_is_that_ladder():
    copy = dataclasses.replace(SIDE_5, name="again")
    quote = rate("greedy", games=12).quote
    assert rate("greedy", games=12, ladder=copy).quote == quote
    assert " on omega-5-v1 (" in quote and "own error" not in quote


def test_a_stored_ladder_opens_though_a_shipped_one_has_since_taken_its_name(tmp_path):
    dataclasses.replace(OWN, name="omega-6-v1").save(file := tmp_path / "omega-6-v1.json")
    result = rate("greedy", games=12, ladder=file)
    assert f" on omega-6-v1@{OWN.digest[:8]} (" in result.quote
    beside, _ = rating_report(result).sections
    assert "expert" not in [name for name, _ in beside.table.rows]


def test_the_error_of_a_first_format_ladder_grows_with_the_level():
    ladder = open_ladder(SAMPLE)
    first, both = ladder.error_at(250), ladder.error_at(251)
    assert 0 < ladder.error_at(-50) == first < both == ladder.error_at(5000)
    more = dataclasses.replace(ladder, games=4 * ladder.games)
    assert more.error_at(480) == pytest.approx(both / 2)


def test_the_widest_gap_has_a_finite_error():
    ladder = dataclasses.replace(OWN, rungs=(Rung("random", 0), Rung("greedy", 100_000)))
    assert 400 < ladder.error_at(0) < 500


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_gap_varies_as_its_variance_says(players):
    rng, gap, games = np.random.default_rng(0), 200, 240
    alone = [0] + [1] * (players - 1)
    seatings = np.array([alone, [1 - agent for agent in alone]] * (games // 2))

    def measured():
        winners = (seatings * gap * np.log(10) / 400 + rng.gumbel(size=seatings.shape)).argmax(1)
        return fit_ratings(seatings, np.eye(players)[winners], 0)[1].value

    spread = statistics.stdev(measured() for _ in range(200))
    assert spread == pytest.approx(gap_variance(gap, games, players) ** 0.5, rel=0.15)


@pytest.mark.slow
def test_builds_differ_by_the_error_that_they_state():
    builds = [build_ladder(OWN.game, ["heuristic"], "mine", 100, seed) for seed in range(40)]
    tops = [ladder.rungs[-1].rating for ladder in builds]
    errors = [ladder.error_at(top) for ladder, top in zip(builds, tops, strict=True)]
    held = np.abs(np.array(tops) - np.mean(tops)) <= errors
    assert held.sum() >= 35
    assert np.mean(errors) < 2 * 1.96 * np.std(tops)


def test_a_rating_is_one_row_and_one_line():
    result = rate("greedy", games=12, ladder=OWN)
    [row] = result.report().rows
    assert (row["rating"], row["ladder_digest"]) == (result.rating, OWN.digest)
    assert repr(result) == f"<Rating: {result.quote}>"
