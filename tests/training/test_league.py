"""The pool of a run's own snapshots, and the opponents that a run keeps."""

import numpy as np
import pytest
import torch

import omega_training
from omega_env import InputError, make_agent, make_game
from omega_env.agents.names import AgentName, parse_name
from omega_env.networks.experts import EXPERTS
from omega_env.networks.stored import read_stored, write_stored
from omega_training.algorithms.league import League
from tests.training import learners, runs

LEAGUE = {
    "selfplay.curriculum": [{"opponents": {"self": 1, "past": 2, "random": 1}}],
    "selfplay.past": {"pool": 2, "snapshot_every": 128},
}


def small_league():
    model = runs.board_model(make_game("omega"), channels=4, blocks=0)
    return model, League({"random": make_agent("random")}, model, pool=2)


def test_the_pool_favours_whom_the_learner_loses_to_and_replaces_whom_it_beats():
    model, opponents = small_league()
    opponents.record_tally(np.array([[9, 0, 0], [0, 0, 300], [300, 0, 0]]))
    scripted, stronger, weaker = opponents.shares({"random": 0.2}, past=0.8)
    assert (scripted, stronger + weaker) == pytest.approx((0.2, 0.8))
    assert stronger > 10 * weaker > 0

    torch.nn.init.ones_(model.network.stem.bias)
    opponents.take_snapshot()
    assert [opponents.state()[f"{member}/stem.bias"][0] for member in (0, 1)] == [0, 1]


def test_each_kind_of_opponent_has_its_win_rate_if_it_had_games():
    _, opponents = small_league()
    rates = opponents.win_rates(np.array([[3, 1, 0], [1, 0, 1], [0, 0, 2]]))
    assert rates == {"win_rate": 0.5, "win_rate/random": 0.75, "win_rate/past": 0.25}
    assert set(opponents.win_rates(np.diag([0, 0, 1]))) == {"win_rate", "win_rate/past"}


@pytest.mark.parametrize("network", learners.NETWORKS)
def test_a_run_against_its_past_resumes_exactly(network, tmp_path):
    def train(name, **options):
        overrides = LEAGUE | {"steps": options.pop("steps")}
        config = learners.config("selfplay", network)
        return omega_training.train(config, tmp_path / name, overrides=overrides, **options)

    whole, half = train("whole", steps=512), train("half", steps=256)
    state = read_stored(half.folder.latest, state=True).state
    name, weights = next(iter(half.model.arrays().items()))
    assert [np.array_equal(state[f"opponents/{n}/{name}"], weights) for n in (0, 1)].count(1) == 1
    assert runs.contents(train("half", steps=512, resume=True).path) == runs.contents(whole.path)
    rates = {key for row in whole.history for key in row if key.startswith("win_rate")}
    assert rates == {"win_rate", "win_rate/past", "win_rate/random"}
    with pytest.raises(InputError, match=r"selfplay\.past\.pool from 2 to 3"):
        omega_training.train(whole, resume=True, overrides={"selfplay.past.pool": 3})


@pytest.mark.parametrize("algorithm", ["ppo", "selfplay"])
def test_a_run_keeps_the_expert_that_it_began_with(algorithm, tmp_path, monkeypatch):
    met = []
    make = AgentName.make
    monkeypatch.setattr(
        AgentName, "make", lambda name, *_: met.append(name) or make(parse_name("random"))
    )
    monkeypatch.setitem(EXPERTS, "expert", "expert-v1")
    curriculum = {f"{algorithm}__curriculum": [{"opponents": {"expert:2": 1}}]}
    run = runs.run(
        tmp_path / "run", algorithm, steps=1, evaluation__opponents=["expert"], **curriculum
    )

    monkeypatch.setitem(EXPERTS, "expert", "expert-v9")
    run = omega_training.train(run, resume=True, overrides={"steps": 256})
    assert {(name.base, name.simulations) for name in met} == {("expert-v1", 0), ("expert-v1", 2)}
    assert "wins/expert" in run.history[-1]

    stored = read_stored(run.folder.latest, notes=True, state=True)
    met.clear()
    del stored.notes["expert"]  # as release 0.1 wrote it
    write_stored(run.folder.latest, stored)
    omega_training.train(run, resume=True, overrides={"steps": 384})
    assert {(name.base, name.simulations) for name in met} == {("expert-v2", 0), ("expert-v2", 2)}


@pytest.mark.parametrize("algorithm", ["ppo", "selfplay"])
def test_snapshots_go_by_the_steps_taken_when_the_schedules_follow_the_clock(
    algorithm, tmp_path, monkeypatch
):
    taken = []
    monkeypatch.setattr(League, "take_snapshot", lambda self: taken.append(self))
    overrides = {"minutes": 60, "steps": 512, "schedule_steps": 16}
    if algorithm == "selfplay":
        overrides |= LEAGUE | {"selfplay.past": {"pool": 2, "snapshot_every": 256}}
    else:
        overrides["ppo.self_play.snapshot_every"] = 256
    omega_training.train(runs.SETTINGS[algorithm], tmp_path, overrides=overrides, progress=False)
    assert len(taken) == 2
