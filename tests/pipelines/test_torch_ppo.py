import runpy

import pytest
import torch

import omega_env
from omega_training import make_network
from tests.pipelines.results import EXAMPLES, flags_for


@pytest.fixture(scope="module")
def ppo():
    return runpy.run_path(str(EXAMPLES / "torch_ppo.py"))


def collect(ppo, game):
    torch.manual_seed(0)
    network = make_network(game)
    batch = omega_env.make_batch(game, 32, planes=network.planes)
    return network, *ppo["collect"](network, batch, list(map(torch.tensor, batch.reset(0)[:3])))[:2]


def test_results_reach_every_players_advantages(ppo, game):
    _, rollout, last_values = collect(ppo, game)
    ended = rollout.ended
    assert set(rollout.rewards[ended].flatten().tolist()) - {0} == {1, -1 / (game.players - 1)}
    assert not rollout.rewards[~ended].any()
    advantages = ppo["estimate_advantages"](rollout, last_values)
    assert torch.equal(advantages[ended], (rollout.rewards - rollout.values)[ended])


def test_values_are_by_player(ppo, game):
    network, rollout, _ = collect(ppo, game)
    by_seat = network(rollout.planes).values
    for seat in range(game.players):
        players = (rollout.movers[..., None] + seat) % game.players
        torch.testing.assert_close(rollout.values.gather(2, players)[..., 0], by_seat[..., seat])


def test_a_truncated_game_is_bootstrapped(ppo):
    _, rollout, _ = collect(ppo, omega_env.make_game("oomw", max_turns=6))
    assert rollout.ended.any()
    assert rollout.rewards[rollout.ended].all()


def test_the_example_learns(rate_example):
    assert rate_example("torch_ppo.py", "--steps 200000") > 1750


def test_the_example_plays_every_game(run_example, game):
    results = run_example("torch_ppo.py", f"{flags_for(game)} --steps 1 --games 8")
    assert [sum(result) for result in results] == [8, 8]


def test_a_bad_flag_is_named(run_example, capsys):
    with pytest.raises(SystemExit):
        run_example("torch_ppo.py", "--game oomw --players 3")
    assert "Oomw is for two players" in capsys.readouterr().err
