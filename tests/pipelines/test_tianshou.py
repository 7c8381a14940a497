import gymnasium
import numpy as np
import torch
from gymnasium.spaces import flatdim
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from torch import nn

from omega_training.adapters.tianshou import MaskedActor, MaskedEnv
from tests.pipelines.results import assert_learnt, final_reward, flags_for


def make_env(game, **options):
    return MaskedEnv(gymnasium.make(f"omega_env/{game.title}-v0", **game.options, **options))


class RecordResults(gymnasium.Wrapper):
    def __init__(self, env, results):
        super().__init__(env)
        self.results = results

    def step(self, action):
        step = self.env.step(action)
        if step[2]:
            self.results.append(final_reward(self.unwrapped.position, self.unwrapped.seat))
        return step


def test_results_reach_the_buffer_from_every_seat(game):
    torch.manual_seed(0)
    for seat in range(game.players):
        results = []
        env = RecordResults(make_env(game, seat=seat, illegal="raise"), results)
        linear = nn.Linear(flatdim(env.observation_space["obs"]), game.actions)
        actor = MaskedActor(nn.Sequential(nn.Flatten(), linear))
        policy = DiscreteActorPolicy(actor=actor, action_space=env.action_space)
        envs = DummyVectorEnv([lambda env=env: env])
        envs.seed(0)
        buffer = VectorReplayBuffer(2000, 1)
        Collector(policy, envs, buffer).collect(n_episode=8, reset_before_collect=True)

        data, _ = buffer.sample(0)
        assert any(results)
        assert data.rew[data.done].tolist() == results
        assert not data.rew[~data.done].any()


def test_observations_are_in_their_space(game):
    env = make_env(game)
    seen, _ = env.reset(seed=0)
    assert seen in env.observation_space
    seen, *_ = env.step(np.flatnonzero(seen["mask"])[0])
    assert seen in env.observation_space
    assert np.flatnonzero(seen["mask"]).tolist() == env.unwrapped.position.legal_actions()


def test_the_example_learns(run_example):
    assert_learnt(run_example("tianshou_ppo.py", "--steps 8192"))


def test_the_example_plays_every_game(run_example, game):
    results = run_example("tianshou_ppo.py", f"{flags_for(game)} --steps 1 --games 8")
    assert [sum(result) for result in results] == [8, 8]
