import runpy

import pytest
import torch

import omega_env
from tests.pipelines.results import EXAMPLES, assert_learnt, flags_for


@pytest.fixture(scope="module")
def ppo():
    return runpy.run_path(str(EXAMPLES / "torch_ppo.py"))


def collect(ppo, game, **options):
    torch.manual_seed(0)
    envs = ppo["make_envs"](game, 16, illegal="raise", **options)
    planes, infos = envs.reset(seed=0)
    network = ppo["Network"](game, planes.shape[-1])
    start = torch.as_tensor(planes), torch.as_tensor(infos["action_mask"])
    first, middle = ppo["collect"](network, envs, *start)
    second, _ = ppo["collect"](network, envs, *middle)
    return type(first)(*map(torch.cat, zip(first, second, strict=True)))


def test_results_reach_the_rollout_from_every_seat(ppo, game):
    for seat in range(game.players):
        rollout = collect(ppo, game, seat=seat)
        ended = rollout.ended
        assert set(rollout.rewards[ended].tolist()) - {0} == {1, -1 / (game.players - 1)}
        assert not rollout.rewards[~ended].any()
        advantages = ppo["estimate_advantages"](rollout)
        assert torch.equal(advantages[ended], (rollout.rewards - rollout.values)[ended])


def test_a_truncated_game_is_bootstrapped(ppo):
    rollout = collect(ppo, omega_env.make_game("oomw", max_turns=6))
    assert rollout.ended.any()
    assert rollout.next_values[rollout.ended].all()


def test_the_example_learns(run_example):
    assert_learnt(run_example("torch_ppo.py", "--steps 8192"))


def test_the_example_plays_every_game(run_example, game):
    results = run_example("torch_ppo.py", f"{flags_for(game)} --steps 1 --games 8")
    assert [sum(result) for result in results] == [8, 8]


def test_a_bad_flag_is_named(run_example, capsys):
    with pytest.raises(SystemExit):
        run_example("torch_ppo.py", "--game oomw --players 3")
    assert "Oomw is for two players" in capsys.readouterr().err
