import numpy as np
import pytest
import torch
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import check_env_specs

import omega_env
from omega_env.envs.aec import BoardGameEnv
from omega_training.adapters.torchrl import BatchEnv, make_env, own_steps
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


@pytest.mark.parametrize("options", [{}, {"flat": True}, {"features": True, "opening": 2}], ids=str)
@pytest.mark.parametrize("games", [1, 5])
def test_the_batchs_specs(game, games, options):
    check_env_specs(BatchEnv(game, games, **options))
    check_env_specs(BatchEnv(game, games, **options), break_when_any_done="both")


@pytest.mark.parametrize("way", ["rollout", "collector"])
def test_the_batch_steps_and_restarts_as_make_batchs_does(game, way):
    """With TorchRL's own random actions, which must be legal."""
    options = {"reward": "margin", "shaped": True}
    if game.faces:
        game = omega_env.make_game("oomw", max_turns=30)
    env, batch = BatchEnv(game, 8, seed=5, **options), omega_env.make_batch(game, 8, **options)
    torch.manual_seed(0)
    if way == "rollout":
        rollout = env.rollout(100, break_when_any_done=False)
    else:
        rollout = next(iter(Collector(env, env.rand_action, frames_per_batch=800)))
    assert rollout["next", "terminated"].any()
    assert rollout["next", "truncated"].any() == bool(game.faces)
    step = batch.reset(5)
    for row in rollout.unbind(1):
        seen = row["observation"], row["action_mask"], row["player"]
        step, before = batch.step(row["action"]), step
        ends = row["next", "players", "reward"], row["next", "terminated"], row["next", "truncated"]
        ours = [*seen, *(part.squeeze(-1) for part in ends), row["next", "observation"]]
        theirs = [*before[:3], *step[3:], batch.final_observation()]
        np.testing.assert_equal([part.numpy() for part in ours], theirs)


def test_the_batch_refuses_an_illegal_action():
    env = BatchEnv("omega", 2)
    step = env.step_mdp(env.rand_step(taken := env.reset()))
    with pytest.raises(omega_env.IllegalActionError):
        env.step(step.set("action", taken["action"]))


def test_the_example_passes_its_target(rate_example):
    assert rate_example("torchrl_self_play.py", "") > 1900


def test_the_example_learns_oomw(run_example):
    assert_learnt(run_example("torchrl_self_play.py", "--game oomw --steps 60000"))


def test_the_example_plays_every_game(run_example, game):
    results = run_example("torchrl_self_play.py", f"{flags_for(game)} --steps 1 --games 8")
    assert [sum(result) for result in results] == [8, 8]
