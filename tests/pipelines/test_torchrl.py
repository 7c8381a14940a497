import pytest
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import check_env_specs

import omega_env
from omega_env.envs.aec import BoardGameEnv
from omega_training.adapters.torchrl import make_env, own_steps
from tests.pipelines.results import assert_learnt, final_reward, flags_for

PLANES = ("observation", "observation")


at_random = TensorDictModule(
    lambda masks: (masks + torch.rand(masks.shape)).argmax(dim=-1),
    in_keys=[("players", "action_mask")],
    out_keys=[("players", "action")],
)


def roll_out(game, steps, whole_game=False, **options):
    torch.manual_seed(0)
    env = make_env(game, seed=0, illegal="raise", **options)
    return env, env.rollout(steps, at_random, break_when_any_done=whole_game)


def test_specs(game):
    check_env_specs(make_env(game, seed=0))


def test_results_reach_every_seats_last_step(game):
    env, rollout = roll_out(game, 1000, whole_game=True)
    while env.unwrapped.position.winner is None:  # a draw would pay nothing
        rollout = env.rollout(1000, at_random)
    position, steps = env.unwrapped.position, own_steps(rollout)
    assert len(steps) == len(rollout)
    for seat in range(game.players):
        following = steps[steps["seat"] == seat]["next"]
        others = len(following) - 1
        assert following["reward"].flatten().tolist() == [0] * others + [
            final_reward(position, seat)
        ]
        assert following["terminated"].flatten().tolist() == [False] * others + [True]
        assert not following["truncated"].any()


def test_steps_are_those_of_pettingzoos_own_loop(game):
    """Over several games with a reward at every step, and a stop in mid-game."""
    options = {"reward": "margin", "shaped": True}
    _, rollout = roll_out(game, 155, **options)
    env = BoardGameEnv(game, **options)
    env.reset(seed=0)
    env.reset()  # as the wrapper does once when it is made, and again for the rollout
    expected = {agent: [] for agent in env.possible_agents}
    open_steps = {}
    for index, actions in enumerate(rollout["players", "action"].tolist()):
        mover = env.agent_selection
        action = actions[env.position.player]
        open_steps[mover] = {"action": action, "reward": 0}
        expected[mover].append(open_steps[mover])
        env.step(action)
        is_stop = env.position.is_over or index == len(rollout) - 1
        for agent, step in list(open_steps.items()):
            step["reward"] += env.rewards[agent]
            if is_stop or agent == env.agent_selection:
                step.update(seen=env.observe(agent)["observation"].tolist(), done=is_stop)
                step.update(truncated=is_stop and not env.position.is_over)
                del open_steps[agent]
        if env.position.is_over:
            env.reset()

    steps = own_steps(rollout)
    wanted = [step for by_seat in expected.values() for step in by_seat]
    column = {key: [step[key] for step in wanted] for key in wanted[0]}
    assert sum(column["done"]) > sum(column["truncated"]) > 0
    assert steps["action"].tolist() == column["action"]
    assert steps["next", "reward"].flatten().tolist() == pytest.approx(column["reward"], abs=1e-5)
    assert steps["next", *PLANES].tolist() == column["seen"]
    assert steps["next", "done"].flatten().tolist() == column["done"]
    assert steps["next", "truncated"].flatten().tolist() == column["truncated"]


def test_the_turn_limit_truncates():
    _, rollout = roll_out(omega_env.make_game("oomw", max_turns=6), 100, whole_game=True)
    following = own_steps(rollout)["next"]
    assert following["truncated"].sum() == 2
    assert not following["terminated"].any()


def test_stacked_rollouts_from_a_collector_stay_apart(game):
    env = make_env(game, seed=0, illegal="raise")
    rollouts = list(Collector(env, at_random, frames_per_batch=25, total_frames=50))
    together, apart = own_steps(torch.stack(rollouts)), torch.cat(list(map(own_steps, rollouts)))
    by_seat = apart[apart["seat"].argsort(stable=True)]
    assert (together == by_seat).all()


def test_the_example_learns(run_example):
    assert_learnt(run_example("torchrl_self_play.py", "--game oomw --steps 3072"))


def test_the_example_plays_three_players(run_example):
    game = omega_env.make_game("omega", size=3, players=3)
    results = run_example("torchrl_self_play.py", f"{flags_for(game)} --steps 1 --games 8")
    assert [sum(result) for result in results] == [8, 8]
